#!/usr/bin/env python3
"""Runs the yardstick or the whole programs on one device, beside the libraries that this Python has.

It prints a table in Markdown and draws a chart. The device is the default one: set USM_DEVICE to
choose another.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = {
    "yardstick": ROOT / "benches" / "yardstick" / "peers.py",
    "programs": ROOT / "benches" / "programs" / "programs.py",
    "science": ROOT / "benches" / "programs" / "science.py",
}
Times = dict[str, float]

# A matrix product is the same library call for everyone, so it stays out of the mean.
UNCOUNTED = {"matmul"}


def time_ours(
    binary: str | None, group: str, names: list[str]
) -> tuple[list[str], Times]:
    """The lines that the benchmark printed, and the median time of each row of a group in ms."""
    whole = group in ("programs", "science")
    bench = ["programs", "--features=fft,linalg"] if whole else ["yardstick"]
    command = (
        [binary, "--bench"] if binary else ["cargo", "bench", "--bench", *bench, "--"]
    )
    pattern = f"^{group}/({'|'.join(names)})($|\\.)" if names else f"^{group}/"
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "CRITERION_HOME": home}
        command += ["--quiet", pattern]
        done = subprocess.run(
            command,
            cwd=ROOT,
            env=environment,
            text=True,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            sys.exit(done.stderr)
        files = sorted(Path(home).glob("*/*/new/estimates.json"), key=os.path.getmtime)
        medians = {f.parts[-3]: json.loads(f.read_text())["median"] for f in files}
    return done.stdout.splitlines(), {
        name: m["point_estimate"] / 1e6 for name, m in medians.items()
    }


def cliffs(binary: str | None, families: list[str]) -> str:
    """A table of GB/s, with a row for each case and a column for each family."""
    lines, times = time_ours(binary, "cliffs", families)
    sizes = dict(line.split()[1:] for line in lines if line.startswith("bytes "))
    speeds = {
        tuple(name.split(".")): int(sizes[name]) / ms / 1e6
        for name, ms in times.items()
    }
    columns, cases = (list(dict.fromkeys(key[i] for key in speeds)) for i in (0, 1))
    rows = [["GB/s", *columns], ["---"] * (len(columns) + 1)]
    for case in cases:
        rows.append(
            [
                case,
                *(
                    f"{speeds[f, case]:.4g}" if (f, case) in speeds else ""
                    for f in columns
                ),
            ]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def time_peer(group: str, peer: str, workloads: list[str], checksums: Times) -> Times:
    """It is an error if a checksum differs from ours."""
    environment = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith(("OPENBLAS_", "OCL_ICD_"))
    }
    environment["OCL_ICD_FILENAMES"] = str(Path(sys.prefix) / "lib" / "libintelocl.so")
    command = [sys.executable, str(PEERS[group]), peer, *workloads]
    done = subprocess.run(
        command, env=environment, text=True, stdout=subprocess.PIPE, check=False
    )
    if done.returncode:
        print(
            f"{peer} {'is not installed' if done.returncode == 3 else 'failed'}",
            file=sys.stderr,
        )
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    for row in rows:
        ours = checksums.get(row["workload"])
        if ours is not None and not math.isclose(row["checksum"], ours, rel_tol=1e-4):
            sys.exit(f"{peer} gives {row}, where our checksum is {ours}")
    return {row["workload"]: row["ms"] for row in rows}


def speedups(ours: Times, peers: dict[str, Times]) -> Times:
    """For each workload, the best peer's time over ours."""
    rivals = {
        name: [times[name] for times in peers.values() if name in times]
        for name in ours
    }
    return {name: min(times) / ours[name] for name, times in rivals.items() if times}


def geometric_mean(ratios: Times) -> float:
    logs = [math.log(ratio) for name, ratio in ratios.items() if name not in UNCOUNTED]
    return math.exp(sum(logs) / len(logs)) if logs else math.nan


def table(ours: Times, peers: dict[str, Times]) -> str:
    ratios = speedups(ours, peers)
    rows = [["workload", "usm-ndarray", *peers, "speed-up"], ["---"] * (len(peers) + 3)]
    for name in ours:
        cells = [
            f"{times[name]:.4g}" if name in times else ""
            for times in [ours, *peers.values()]
        ]
        rows.append([name, *cells, f"{ratios[name]:.2f}" if name in ratios else ""])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join(
        [*lines, "", f"Geometric mean of the speed-ups: {geometric_mean(ratios):.2f}"]
    )


def chart(title: str, ratios: Times) -> str:
    """An SVG with a bar for each workload, on a logarithmic scale from the line of equal speed."""
    lowest, highest = min(0.5, *ratios.values()), max(2.0, *ratios.values())
    scale = 440 / math.log(highest / lowest)
    zero, height = 150 - math.log(lowest) * scale, 62 + 18 * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="650" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="18" font-weight="bold">{title}</text>',
        f'<text x="10" y="36">Times faster than the best peer on each row. '
        f"Geometric mean: {geometric_mean(ratios):.2f}</text>",
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        y, end = 50 + 18 * row, zero + math.log(ratio) * scale
        parts += [
            f'<text x="140" y="{y + 11}" text-anchor="end">{name}</text>',
            f'<rect x="{min(zero, end):.1f}" y="{y}" width="{abs(end - zero):.1f}" height="14" '
            f'fill="{"#2b7bba" if ratio >= 1 else "#d9772b"}"/>',
            f'<text x="{max(zero, end) + 5:.1f}" y="{y + 11}">{ratio:.2f}</text>',
        ]
    parts.append(f'<path d="M{zero:.1f} 46V{height - 10}" stroke="black"/></svg>\n')
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="only these (default: all)")
    parser.add_argument(
        "--peers", help="a comma list (default: all that suit the device)"
    )
    parser.add_argument(
        "--cliffs", action="store_true", help="time awkward layouts and types instead"
    )
    parser.add_argument(
        "--programs", action="store_true", help="time the whole programs instead"
    )
    parser.add_argument(
        "--science",
        action="store_true",
        help="time transforms and factorisations instead",
    )
    parser.add_argument("--binary", help="a benchmark that is built already")
    parser.add_argument("--chart", type=Path, default=ROOT / "target" / "yardstick.svg")
    args = parser.parse_args()

    if args.cliffs:
        print(cliffs(args.binary, args.workloads))
        return
    group = "programs" if args.programs else "science" if args.science else "yardstick"
    lines, ours = time_ours(args.binary, group, args.workloads)
    device = lines[0].removeprefix("on ")
    if args.peers is not None:
        names = [name for name in args.peers.split(",") if name]
    elif args.science:
        names = ["cupy", "torch:gpu", "jax.jit:gpu"] if ":gpu:" in device else ["scipy"]
    elif ":gpu:" in device:
        where = ":gpu" if args.programs else ""
        names = ["cupy", f"torch{where}", f"torch.compile{where}", "jax.jit:gpu"]
    elif args.programs:
        names = ["numpy", "jax.jit"]
    elif device.startswith("opencl"):
        names = ["dpnp"]
    else:
        names = ["numpy", "numexpr", "dpnp", "jax.jit"]
    sums = (line.split()[1:] for line in lines if line.startswith("checksum "))
    checksums = {name: float(value) for name, value in sums}
    timed = {
        name.removesuffix(":gpu"): time_peer(group, name, list(ours), checksums)
        for name in names
    }
    peers = {name: times for name, times in timed.items() if times}
    print(f"{device}, in ms\n\n{table(ours, peers)}")
    firsts = (line.split()[1:] for line in lines if line.startswith("first "))
    print("First calls:", ", ".join(f"{name} {float(ms):.0f}" for name, ms in firsts))
    if peers:
        args.chart.parent.mkdir(parents=True, exist_ok=True)
        args.chart.write_text(chart(device, speedups(ours, peers)))
        print(f"The chart is {args.chart}")


if __name__ == "__main__":
    main()
