package defaults

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

const (
	fileMode     = 0o644
	tokenSeconds = 3600
)

func volume(source *corev1.VolumeSource) {
	if *source == (corev1.VolumeSource{}) {
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	present(source.Secret, func(v *corev1.SecretVolumeSource) { point(&v.DefaultMode, fileMode) })
	present(source.ConfigMap, func(v *corev1.ConfigMapVolumeSource) { point(&v.DefaultMode, fileMode) })
	present(source.DownwardAPI, func(v *corev1.DownwardAPIVolumeSource) {
		point(&v.DefaultMode, fileMode)
		each(v.Items, downwardFile)
	})
	present(source.Projected, func(v *corev1.ProjectedVolumeSource) {
		point(&v.DefaultMode, fileMode)
		each(v.Sources, projection)
	})
	present(source.Ephemeral, func(v *corev1.EphemeralVolumeSource) {
		present(v.VolumeClaimTemplate, func(template *corev1.PersistentVolumeClaimTemplate) { claimSpec(&template.Spec) })
	})
	present(source.Image, func(v *corev1.ImageVolumeSource) { fill(&v.PullPolicy, pullPolicy(v.Reference)) })
	present(source.HostPath, hostPath)
	present(source.AzureDisk, azureDisk)
	present(source.ISCSI, func(v *corev1.ISCSIVolumeSource) { fill(&v.ISCSIInterface, "default") })
	present(source.RBD, func(v *corev1.RBDVolumeSource) { rbd(&v.RBDPool, &v.RadosUser, &v.Keyring) })
	present(source.ScaleIO, func(v *corev1.ScaleIOVolumeSource) { scaleIO(&v.StorageMode, &v.FSType) })
}

func downwardFile(file *corev1.DownwardAPIVolumeFile) { present(file.FieldRef, fieldRef) }

func projection(one *corev1.VolumeProjection) {
	present(one.DownwardAPI, func(p *corev1.DownwardAPIProjection) { each(p.Items, downwardFile) })
	present(one.ServiceAccountToken, func(p *corev1.ServiceAccountTokenProjection) { point(&p.ExpirationSeconds, tokenSeconds) })
}

func hostPath(source *corev1.HostPathVolumeSource) { point(&source.Type, corev1.HostPathUnset) }

func azureDisk(source *corev1.AzureDiskVolumeSource) {
	point(&source.CachingMode, corev1.AzureDataDiskCachingReadWrite)
	point(&source.Kind, corev1.AzureSharedBlobDisk)
	point(&source.FSType, "ext4")
	point(&source.ReadOnly, false)
}

func rbd(pool, user, keyring *string) {
	fill(pool, "rbd")
	fill(user, "admin")
	fill(keyring, "/etc/ceph/keyring")
}

func scaleIO(mode, fileSystem *string) {
	fill(mode, "ThinProvisioned")
	fill(fileSystem, "xfs")
}

func claim(typed *corev1.PersistentVolumeClaim) {
	claimSpec(&typed.Spec)
	fill(&typed.Status.Phase, corev1.ClaimPending)
}

func claimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	point(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUp(spec.Resources.Requests, spec.Resources.Limits)
}

func persistentVolume(typed *corev1.PersistentVolume) {
	spec := &typed.Spec
	fill(&typed.Status.Phase, corev1.VolumePending)
	fill(&spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	point(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUp(spec.Capacity)
	present(spec.HostPath, hostPath)
	present(spec.AzureDisk, azureDisk)
	present(spec.ISCSI, func(v *corev1.ISCSIPersistentVolumeSource) { fill(&v.ISCSIInterface, "default") })
	present(spec.RBD, func(v *corev1.RBDPersistentVolumeSource) { rbd(&v.RBDPool, &v.RadosUser, &v.Keyring) })
	present(spec.ScaleIO, func(v *corev1.ScaleIOPersistentVolumeSource) { scaleIO(&v.StorageMode, &v.FSType) })
}

func storageClass(typed *storagev1.StorageClass) {
	point(&typed.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
	point(&typed.VolumeBindingMode, storagev1.VolumeBindingImmediate)
}

func csiDriver(typed *storagev1.CSIDriver) {
	spec := &typed.Spec
	point(&spec.AttachRequired, true)
	point(&spec.PodInfoOnMount, false)
	point(&spec.StorageCapacity, false)
	point(&spec.RequiresRepublish, false)
	point(&spec.SELinuxMount, false)
	point(&spec.FSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
	if len(spec.VolumeLifecycleModes) == 0 {
		spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
	}
}
