-- One row per node, hour and resource: capacity = reserved + requested + unallocated, and requested = used - burst + idle + unmeasured.
CREATE TABLE main.node_capacity (
    cluster VARCHAR NOT NULL,
    hour TIMESTAMPTZ NOT NULL,  -- The start of the hour.
    node VARCHAR,  -- The node's name; NULL in the row for all that ran on no known node.
    node_group VARCHAR,  -- Its node group; NULL if `nodes` lacks the node.
    resource VARCHAR NOT NULL,  -- cpu, memory or gpu.
    unit VARCHAR NOT NULL,  -- core-hours, GiB-hours or GPU-hours: the unit of the columns from capacity to unschedulable.
    capacity DOUBLE,  -- What the machine has; NULL if `nodes` lacks the node.
    reserved DOUBLE,  -- Capacity less allocatable: the kubelet, the system and the eviction threshold.
    requested DOUBLE,  -- The effective requests of pods bound to the node and not finished; NULL if the database knows of no requests, or has usage but no pod on any node.
    used DOUBLE,  -- The usage that was measured.
    idle DOUBLE,  -- Request above usage, per container and sample.
    burst DOUBLE,  -- Usage above request, per container and sample.
    unmeasured DOUBLE,  -- Requests whose usage is unknown, as that of GPUs always is: neither idle nor used.
    unallocated DOUBLE,  -- Allocatable less requested; negative where requests exceed allocatable.
    stranded DOUBLE,  -- The part of unallocated that the cluster's own pods could not take, because another resource or the pod slots ran out first.
    daemonset_requested DOUBLE,  -- The part of requested that DaemonSets hold.
    unschedulable DOUBLE,  -- The part of unallocated that lay on a cordoned or unready node. It is never also stranded.
    stranded_by VARCHAR,  -- What stranded most of it: cpu, memory, gpu or pods. NULL if nothing is stranded.
    cost DOUBLE,  -- This resource's part of the node's price. Disks, network and the control plane are left out.
    currency VARCHAR,  -- The currency of cost.
    price_source VARCHAR,  -- imported, cluster, built-in or flat-rate; assumed if no price is known, and cost is only a weight.
    node_group_inferred BOOLEAN,  -- True if the group was inferred from the node's shape and taints.
    node_hours DOUBLE,  -- How long the node existed in the part of the hour that is covered. Like the columns after it, it is the same for each resource.
    cordoned_hours DOUBLE,  -- How long it was cordoned.
    unready_hours DOUBLE,  -- How long it was not Ready.
    pod_slot_hours DOUBLE,  -- Its pod slots, times hours; NULL if unknown.
    pod_hours DOUBLE,  -- The slots that were taken, times hours.
    covered_hours DOUBLE NOT NULL,  -- How much of the hour was analysed: below 1 at the edge of a window.
    gap_hours DOUBLE NOT NULL  -- How much of that Prometheus gave no usage or no state for; see `coverage`.
);

-- One row per hour of `node_capacity`: the part of it that was analysed, and the oldest sample that was stored then.
CREATE TABLE _store.ledger_hours (
    hour_us BIGINT NOT NULL,
    start_us BIGINT NOT NULL,
    end_us BIGINT NOT NULL,
    oldest_sample_us BIGINT
);
