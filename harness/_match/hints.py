"""Regexes that tell some bundled repros from their look-alikes, where a header cannot."""

from typing import NamedTuple

from harness._logs.stops import KILLED_FOR_MEMORY


class Hint(NamedTuple):
    """Regexes about one repro."""

    needs: str = ""  # What the report must show, ignoring case. Used in place of the triggers.
    unless: str = ""  # What shows that the failure is another one.
    also: str = ""  # Words that point to the repro more strongly than `reported_as` would count.
    perhaps: str = ""  # A message that has this failure among its usual causes.


_ACTIVATIONS = Hint(
    needs=r"forward|backward|train|step|epoch|batch|loss",
    # The weights or the optimizer's state do not fit, so a smaller batch cannot help.
    unless=r"in (?:_apply|_init_group|from_pretrained|load_state_dict|_ddp_init_helper|load):",
)
_FLATTENED = Hint(needs=r"deepspeed|vector_to_parameters|flat(?:ten|_param|_buffer| buffer)")
_INDEX_ON_A_GPU = Hint(perhaps=r"device-side assert triggered", unless=r"srcSelectDimSize")

HINTS = {
    "amp/autocast_subclass_arguments": Hint(needs=r"autocast\.__new__"),
    "autograd/checkpoint_input_modified": Hint(needs=r"in unpack_hook|in get_args"),
    "autograd/checkpoint_kv_cache": Hint(
        needs=r"use_cache|past_key_value|kv.?cache",
        unless=r"recomputed metadata: .{0,20}Size\(\[0\]\)",  # A weight that ZeRO-3 has freed.
    ),
    "c10d/local_group_name_mismatch": Hint(needs=r"use_local_synchronization"),
    "compile/mark_dynamic_specialized": Hint(needs=r"You marked .{1,200} as dynamic"),
    "compile/module_truthiness": Hint(needs=r"eval_frame\.py"),
    "compile/step_counter_recompiles": Hint(
        needs=r"(?:self|L\['self'\])\.\w*(?:step|count|iter)\w* =="
    ),
    "cuda/activations_out_of_memory": _ACTIVATIONS._replace(perhaps=r"CUDA error: out of memory"),
    "cuda/flat_buffer_misaligned": _FLATTENED,
    "data/fork_inherits_lock": Hint(needs=r"\br?lock\b|_lock\b|\.acquire\("),
    "data/sampler_init_data_source": Hint(needs=r"sampler"),
    "data/shared_memory_too_small": Hint(
        perhaps=r"SIGBUS|Bus error|(?:exitcode|return code) ?[:=] -7\b|exited unexpectedly",
    ),
    "data/worker_killed": Hint(
        needs=rf"signal: Killed|{KILLED_FOR_MEMORY}",
        unless=r"killed by signal: (?!Killed)|Unexpected [a-z -]{1,30} encountered in worker",
    ),
    "ddp/batchnorm_two_forwards": Hint(needs=r"(?<![a-z])ddp|distributed|torchrun|multi.?gpu"),
    "ddp/different_models": Hint(
        # A count of 0, or an absurd one, was never received: the exchange itself failed.
        unless=r"inconsistent (?:0|-\d+|\d{7,}) params"
    ),
    "ddp/unused_parameters": Hint(unless=r"Since .?find_unused_parameters=True.? is enabled"),
    "dtensor/clip_two_meshes": Hint(needs=r"clip_grad|get_total_norm"),
    "export/non_strict_default": Hint(needs=r"non_strict_utils"),
    "export/onnx_needs_onnxscript": Hint(needs=r"torch[./\\]onnx"),
    "fsdp1/optim_load_argument_order": Hint(needs=r"optim_state_dict_to_load"),
    "fsdp2/inference_mode_first": Hint(needs=r"_fsdp_collectives"),
    "gloo/wrong_interface_name": Hint(
        perhaps=r"connectFullMesh failed|gloo/transport/tcp.{0,40} connect\s{1,3}\[127\.",
    ),
    "handoff/load_namespace": Hint(
        needs=r"Unsupported (?:global|class)|add_safe_globals|This file can still be loaded"
    ),
    "handoff/resume_dcp": Hint(
        also=r"Missing key in checkpoint state_dict: \S{0,200}param_groups\S{0,200}decoupled_weight"
    ),
    "hub/trust_prompt": Hint(needs=r"_check_repo_is_trusted"),
    "launch/rendezvous_timeout": Hint(
        also=r"waiting for clients\. \d+/\d+ clients joined|RendezvousTimeoutError"
        r"|Timed out initializing process group in store based barrier",
        perhaps=r"client socket has timed out|connect\(\) timed out",
    ),
    "launch/spawn_exception_pid": Hint(needs=r"Process(?:Raised|Exited)Exception' object"),
    "memory/activations_out_of_memory": _ACTIVATIONS,
    "memory/flat_buffer_misaligned": _FLATTENED,
    "memory/rank_killed": Hint(also=KILLED_FOR_MEMORY),
    "nn/apply_override_recurse": Hint(needs=r"\b_apply\("),
    "nn/decoder_layer_is_causal": Hint(needs=r"TransformerDecoder|modules[/\\]transformer\.py"),
    "nn/label_out_of_range": _INDEX_ON_A_GPU,
    "nn/token_beyond_embedding": _INDEX_ON_A_GPU._replace(unless=r"t < n_classes"),
    "optim/scheduler_verbose": Hint(
        also=r"LRScheduler\.__init__\(\) takes from 2 to 3 positional arguments but 4"
    ),
    "profiler/averages_cuda_time": Hint(needs=r"FunctionEventAvg"),
    "profiler/kineto_microseconds": Hint(needs=r"KinetoEvent"),
    "serialization/git_lfs_pointer": Hint(
        needs=r"invalid load key|operand 118|\blfs\b|git clone|header ?too ?large"
    ),
    "serialization/legacy_format_refused": Hint(
        needs=r"_load_from_bytes|from_url|(?:old|legacy) format"
    ),
    "serialization/truncated_checkpoint": Hint(
        perhaps=r"PytorchStreamReader failed (?:reading|locating) |EOFError: Ran out of input",
    ),
}
