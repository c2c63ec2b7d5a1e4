"""Changes one setting or one secret, and leaves the rest of its file as the operator wrote it."""

import io
import os
import tempfile
import warnings
from collections.abc import MutableMapping
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLWarning
from ruamel.yaml.util import load_yaml_guess_indent

from gateway.domain.problem import Problem
from gateway.settings import files, parsing
from gateway.settings.parsing import Written
from gateway.settings.shape import Keys, Shape, dotted, locate


def set_setting(home: Path, name: str, value: str) -> None:
    path = home / files.SETTINGS_FILE
    keys, shape = locate(name)
    before = files.read(path)
    try:
        source = _as_yaml(value, shape)
        expected = _with(parsing.written(before), keys, parsing.written(source, shape, keys))
        parsing.validate(expected)
        after = _edit(before, keys, source)
        if parsing.written(after) != expected:
            raise Problem(f"{dotted(keys)} is tied to other settings by a YAML alias, so edit it by hand")
    except Problem as problem:
        raise Problem(f"{path} was not changed: {problem}.") from None
    _write(path, after)


def unset_setting(home: Path, name: str) -> None:
    """Take a setting or a whole section out of the file, so that its default holds again."""
    path = home / files.SETTINGS_FILE
    keys, _ = locate(name)
    before = files.read(path)
    try:
        parsing.written(before)  # so that what is not YAML is refused in our words
        after = _edit(before, keys, None)
        parsing.validate(parsing.written(after))
    except Problem as problem:
        raise Problem(f"{path} was not changed: {problem}.") from None
    _write(path, after)


def set_secret(home: Path, name: str, value: str) -> None:
    name = files.variable(name)
    quoted = value.strip().replace("\\", "\\\\").replace("'", "\\'")
    assignment = f"{name}='{quoted}'\n"
    lines = []
    for line in files.secret_lines(home):
        text = line.original.string
        if line.key and files.variable(line.key) == name:
            text, assignment = text.removesuffix(text.lstrip()) + assignment, ""
        lines.append(text if text.endswith("\n") or not text else f"{text}\n")
    _write(home / files.SECRETS_FILE, "".join(lines) + assignment)


def _as_yaml(value: str, shape: Shape) -> str:
    """What someone would write in the file, for what they typed after the name."""
    if value == "null" and shape.nullable:
        return value
    if str in shape.options:
        return _dump(YAML(), value)
    if shape.item and not value.lstrip().startswith("["):
        return f"[{value}]"
    return value


def _with(tree: Written, keys: Keys, value: Written) -> Written:
    if not keys:
        return value
    section = tree if isinstance(tree, dict) else {}
    return section | {keys[0]: _with(section.get(keys[0]), keys[1:], value)}


def _edit(text: str, keys: Keys, source: str | None) -> str:
    """`None` removes the setting."""
    yaml = YAML()
    yaml.preserve_quotes = True
    with warnings.catch_warnings(action="ignore", category=YAMLWarning):
        loaded, indent, dash_offset = load_yaml_guess_indent(text, yaml=yaml)
        value = yaml.load(source or "")
    yaml.indent(mapping=dash_offset or indent, sequence=indent, offset=dash_offset)
    section = root = loaded if isinstance(loaded, dict) else {}
    for key in keys[:-1]:
        key = _as_spelt(key, section)
        if not isinstance(section.get(key), dict):
            section[key] = {}
        section = section[key]
    if source is not None:
        section[_as_spelt(keys[-1], section)] = value
    elif section.pop(_as_spelt(keys[-1], section), section) is section:
        raise Problem(f"{dotted(keys)} is not in it")
    # A file with no settings has nothing for its comments to hang on.
    comments = [line for line in text.splitlines() if loaded is None and line.lstrip().startswith("#")]
    return "\n".join([*comments, _dump(yaml, root)])


def _as_spelt(key: str, section: MutableMapping[str, object]) -> str:
    return key if key in section else next((k for k in section if str(k).lower() == key), key)


def _dump(yaml: YAML, value: object) -> str:
    yaml.width = files.MAX_BYTES
    yaml.representer.add_representer(
        type(None), lambda representer, _: representer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    text = io.StringIO()
    yaml.dump(value, text)
    return text.getvalue()


def _write(path: Path, text: str) -> None:
    """Readers see the old file or the new one, and only its owner can read it."""
    data = text.encode(errors="replace")
    if len(data) > files.MAX_BYTES:
        raise Problem(f"{path} was not changed: it would pass the limit of {files.MAX_BYTES // 1024} KB.")
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if os.geteuid() == 0:  # After `sudo pith config set`, the home's owner must still be able to read it.
            owner = (target if target.exists() else target.parent).stat()
            os.chown(draft, owner.st_uid, owner.st_gid)
        draft.replace(target)
