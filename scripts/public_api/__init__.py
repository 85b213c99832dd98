"""Lists the crate's public API, to compare it with the snapshot in `tests/public_api.txt`."""
