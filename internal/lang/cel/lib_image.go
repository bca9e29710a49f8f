package cel

import (
	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/go-containerregistry/pkg/name"
)

var imageType = types.NewOpaqueType("kyverno.image")

// imageValue is a reference as a registry client reads it: nginx is index.docker.io/library/nginx:latest.
type imageValue struct {
	opaque
	name.Reference
}

func (i imageValue) Equal(other ref.Val) ref.Val {
	twin, ok := other.(imageValue)
	return types.Bool(ok && twin.Name() == i.Name())
}

func (i imageValue) tag() string {
	tag, _ := i.Reference.(name.Tag)
	return tag.TagStr()
}

func (i imageValue) digest() string {
	digest, _ := i.Reference.(name.Digest)
	return digest.DigestStr()
}

func imageLibrary() []celgo.EnvOption {
	text := []*types.Type{types.StringType}
	return []celgo.EnvOption{
		function([]string{"image", "parseImageReference"}, text, imageType, parseImage),
		function([]string{"isImage"}, text, types.BoolType, func(args arguments) ref.Val {
			return types.Bool(!types.IsError(parseImage(args)))
		}),
		imagePart("registry", types.StringType, func(i imageValue) ref.Val { return types.String(i.Context().RegistryStr()) }),
		imagePart("repository", types.StringType, func(i imageValue) ref.Val { return types.String(i.Context().RepositoryStr()) }),
		imagePart("identifier", types.StringType, func(i imageValue) ref.Val { return types.String(i.Identifier()) }),
		imagePart("tag", types.StringType, func(i imageValue) ref.Val { return types.String(i.tag()) }),
		imagePart("digest", types.StringType, func(i imageValue) ref.Val { return types.String(i.digest()) }),
		imagePart("containsDigest", types.BoolType, func(i imageValue) ref.Val { return types.Bool(i.digest() != "") }),
	}
}

func parseImage(args arguments) ref.Val {
	reference, err := name.ParseReference(args.text(0))
	if err != nil {
		return types.WrapErr(err)
	}
	return imageValue{opaque{imageType}, reference}
}

func imagePart(name string, result *types.Type, part func(imageValue) ref.Val) celgo.EnvOption {
	signature := []*types.Type{imageType}
	return celgo.Function(name, celgo.MemberOverload(overloadID(name, signature), signature, result,
		celgo.UnaryBinding(func(val ref.Val) ref.Val {
			image, ok := val.(imageValue)
			if !ok {
				return types.MaybeNoSuchOverloadErr(val)
			}
			return part(image)
		})))
}
