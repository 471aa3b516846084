"""Looks for erased data as someone with the disk would: in the bytes of every file."""

PLAIN = "--rdbcompression", "no"  # or Redis's files could hide what they hold


def files_with(folder, *traces):
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and any(trace in path.read_bytes() for trace in traces)
    ]
