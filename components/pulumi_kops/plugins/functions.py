"""The functions that templates can call: Sprig's, and kube-aws's own."""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any

# Their results differ from run to run, so every `pulumi up` would replace machines.
_UNREPEATABLE = re.compile(r"gen[A-Z].*|ago|bcrypt|encryptAES|htpasswd|randInt|shuffle")
_NOT_EBS_OPTIMIZED = re.compile(r"t[12]\..*|(c1|m1)\.medium|m1\.small|(c3|m3|r3)\.(medium|large)")


@cache
def functions() -> dict[str, Callable[..., object]]:
    from gotpl.funcs.sprig import hermetic_text_func_map

    sprig = {k: f for k, f in hermetic_text_func_map().items() if not _UNREPEATABLE.fullmatch(k)}
    return sprig | {
        "toJSON": _to_json,
        "toJson": _to_json,
        "checkVersion": sprig["semverCompare"],
        "checkSizeLessThan": _check_size,
        "fingerprint": lambda text: hashlib.sha256(text.encode()).hexdigest(),
        "toLabel": lambda text: re.sub(r"[^A-Za-z0-9_.-]", "_", text),
        "EbsOptimized": lambda machine_type: not _NOT_EBS_OPTIMIZED.fullmatch(machine_type),
        "indent": _indent,
    }


def _to_json(value: Any) -> str:
    return json.dumps(value, default=dict, sort_keys=True, separators=(",", ":"))


def _check_size(limit: int, text: str) -> str:
    if (size := len(text.encode())) >= limit:
        raise ValueError(f"the text has {size} bytes, not less than {limit}")
    return text


def _indent(spaces: int, text: str) -> str:
    """Unlike Sprig's, it ends the last line too."""
    return "".join(f"{' ' * spaces}{line}\n" for line in text.split("\n"))
