"""Generates the Python code for proto/. With --check, fails if the committed code is stale."""

import sys
import sysconfig
import tempfile
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).parents[1]
# protoc names a module after its proto's path; these are the packages that really hold them.
HOMES = {
    "pickwise.v1": ("clients/python", "pickwise_client.v1"),
    "pickwise.events.v1": ("service", "pickwise.store.events"),
}


def generate(package: str, module: str) -> dict[str, str]:
    folder, scripts = package.replace(".", "/"), Path(sysconfig.get_path("scripts"))
    sources = sorted((ROOT / "proto" / folder).glob("*.proto"))
    with tempfile.TemporaryDirectory() as out:
        common = ["protoc", f"-I{ROOT / 'proto'}", f"-I{files('grpc_tools') / '_proto'}"]
        common += [
            f"--plugin={scripts / name}" for name in ("protoc-gen-mypy", "protoc-gen-mypy_grpc")
        ]
        services = [str(path) for path in sources if path.stem == "service"]
        stubs = f"--mypy_out=quiet,relax_strict_optional_primitives:{out}"
        failed = protoc.main([*common, f"--python_out={out}", stubs, *map(str, sources)])
        if services:
            failed |= protoc.main(
                [*common, f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}", *services]
            )
        if failed:
            sys.exit("protoc failed")
        return {"__init__.py": '"""Generated from proto/ by `make generate`."""\n'} | {
            path.name: path.read_text()
            .replace(f"from {package} import", f"from {module} import")
            .replace(f"DESCRIPTOR, '{package}.", f"DESCRIPTOR, '{module}.")
            for path in Path(out, folder).iterdir()
        }


def main() -> None:
    for package, (top, module) in HOMES.items():
        home, fresh = ROOT / top / module.replace(".", "/"), generate(package, module)
        committed = {path.name: path.read_text() for path in home.glob("*.py*")}
        if "--check" in sys.argv:
            if committed != fresh:
                sys.exit(f"{home.relative_to(ROOT)} is out of date: run `make generate`")
            continue
        home.mkdir(exist_ok=True)
        for name in committed:
            (home / name).unlink()
        for name, text in fresh.items():
            (home / name).write_text(text)


if __name__ == "__main__":
    main()
