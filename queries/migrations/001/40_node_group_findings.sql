-- One row per way in which a node group could mislead cluster-autoscaler, and stretch of time.
CREATE TABLE main.node_group_findings (
    cluster VARCHAR NOT NULL,
    node_group VARCHAR NOT NULL,  -- The node group.
    node_group_inferred BOOLEAN NOT NULL,  -- True if the group was inferred from shape and taints.
    finding VARCHAR NOT NULL,  -- mixed-instance-types, mixed-allocatable, mixed-labels, mixed-taints, multiple-zones, template-gap, daemonset-load, pod-in-gap or template-tags.
    subject VARCHAR,  -- The resource, label, taint, or workload (as namespace/name) that it is about.
    start_time TIMESTAMPTZ NOT NULL,  -- When it began, within the window.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    template_amount DOUBLE,  -- What the cloud template offers; for pod-in-gap, what it seems to leave for the pod.
    observed_amount DOUBLE,  -- What real nodes offer; for pod-in-gap, what they leave; for daemonset-load, what DaemonSet and static pods take.
    unit VARCHAR,  -- Of the amounts: millicores, bytes, pods or gpus.
    template_source VARCHAR,  -- imported (from `node_groups`) or assumed; NULL if no template is involved.
    explanation VARCHAR NOT NULL,  -- The finding, in plain words.
    fix VARCHAR  -- What to change. For template-tags, the tags themselves, one KEY=VALUE to a line.
);
CREATE TABLE history.node_group_findings AS SELECT NULL::BIGINT AS run_id, * FROM main.node_group_findings LIMIT 0;
