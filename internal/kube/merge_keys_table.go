package kube

// These tables hold only addresses and constants, so the linker lays them out and they cost nothing
// at start-up. A test holds them against the struct tags of k8s.io/api.

// Lists whose items hold no merged lists.
var (
	mergeSet         = &MergeSchema{Merged: true}
	mergeByName      = &MergeSchema{Merged: true, Key: "name"}
	mergeByType      = &MergeSchema{Merged: true, Key: "type"}
	mergeByIP        = &MergeSchema{Merged: true, Key: "ip"}
	mergeByUID       = &MergeSchema{Merged: true, Key: "uid"}
	mergeByMountPath = &MergeSchema{Merged: true, Key: "mountPath"}
)

// Parts of objects.
var (
	mergeMetadata   = &MergeSchema{fields: mergeFields{{"finalizers", mergeSet}, {"ownerReferences", mergeByUID}}}
	mergeConditions = &MergeSchema{fields: mergeFields{{"conditions", mergeByType}}}
	mergeContainers = &MergeSchema{Merged: true, Key: "name", fields: mergeFields{
		{"env", mergeByName},
		{"ports", &MergeSchema{Merged: true, Key: "containerPort", SecondKey: "protocol", SecondDefault: "TCP"}},
		{"volumeDevices", &MergeSchema{Merged: true, Key: "devicePath"}},
		{"volumeMounts", mergeByMountPath},
	}}
	mergePodSpec = &MergeSchema{fields: mergeFields{
		{"containers", mergeContainers},
		{"initContainers", mergeContainers},
		{"ephemeralContainers", mergeContainers},
		{"volumes", &MergeSchema{Merged: true, Key: "name", fields: mergeFields{
			{"ephemeral", &MergeSchema{fields: mergeFields{{"volumeClaimTemplate", mergeObject}}}},
		}}},
		{"hostAliases", mergeByIP},
		{"imagePullSecrets", mergeByName},
		{"resourceClaims", mergeByName},
		{"schedulingGates", mergeByName},
		{"topologySpreadConstraints", &MergeSchema{Merged: true, Key: "topologyKey", SecondKey: "whenUnsatisfiable"}},
	}}
	mergeTemplate     = &MergeSchema{fields: mergeFields{{"metadata", mergeMetadata}, {"spec", mergePodSpec}}}
	mergeWorkloadSpec = &MergeSchema{fields: mergeFields{{"template", mergeTemplate}}}
)

// Whole objects.
var (
	mergeObject         = &MergeSchema{fields: mergeFields{{"metadata", mergeMetadata}}}
	mergeWithConditions = &MergeSchema{fields: mergeFields{{"metadata", mergeMetadata}, {"status", mergeConditions}}}

	mergePod = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"spec", mergePodSpec},
		{"status", &MergeSchema{fields: mergeFields{
			{"conditions", mergeByType}, {"hostIPs", mergeByIP}, {"podIPs", mergeByIP}, {"resourceClaimStatuses", mergeByName},
		}}},
	}}
	mergePodTemplate = &MergeSchema{fields: mergeFields{{"metadata", mergeMetadata}, {"template", mergeTemplate}}}
	mergeWorkload    = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata}, {"spec", mergeWorkloadSpec}, {"status", mergeConditions},
	}}
	mergeCronJob = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"spec", &MergeSchema{fields: mergeFields{
			{"jobTemplate", &MergeSchema{fields: mergeFields{{"metadata", mergeMetadata}, {"spec", mergeWorkloadSpec}}}},
		}}},
	}}
	mergeService = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"spec", &MergeSchema{fields: mergeFields{
			{"ports", &MergeSchema{Merged: true, Key: "port", SecondKey: "protocol", SecondDefault: "TCP"}},
		}}},
		{"status", mergeConditions},
	}}
	mergeServiceAccount  = &MergeSchema{fields: mergeFields{{"metadata", mergeMetadata}, {"secrets", mergeByName}}}
	mergeComponentStatus = &MergeSchema{fields: mergeFields{{"metadata", mergeMetadata}, {"conditions", mergeByType}}}
	mergeNode            = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"spec", &MergeSchema{fields: mergeFields{{"podCIDRs", mergeSet}}}},
		{"status", &MergeSchema{fields: mergeFields{{"addresses", mergeByType}, {"conditions", mergeByType}}}},
	}}
	mergeWebhooks = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"webhooks", &MergeSchema{Merged: true, Key: "name", fields: mergeFields{{"matchConditions", mergeByName}}}},
	}}
	mergeMutatingPolicy = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"spec", &MergeSchema{fields: mergeFields{{"matchConditions", mergeByName}}}},
	}}
	mergeValidatingPolicy = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"spec", &MergeSchema{fields: mergeFields{{"matchConditions", mergeByName}, {"variables", mergeByName}}}},
	}}
	mergeCSINode = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"spec", &MergeSchema{fields: mergeFields{{"drivers", mergeByName}}}},
	}}
	mergeResourceClaim = &MergeSchema{fields: mergeFields{
		{"metadata", mergeMetadata},
		{"status", &MergeSchema{fields: mergeFields{{"reservedFor", mergeByUID}}}},
	}}
	mergeResourceClaimTemplate = &MergeSchema{fields: mergeFields{{"metadata", mergeMetadata}, {"spec", mergeObject}}}
)
