apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shelves.shop.example}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Shelf, plural: shelves}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              goods:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [code]
                items:
                  type: object
                  required: [code]
                  properties: {code: {type: string}, count: {type: integer}, note: {type: string}}
