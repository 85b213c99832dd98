"""Lists the crate's public API, to compare it with the snapshot in `tests/public_api.txt`.

The `public-api` crate (0.52) reads the same JSON from rustdoc, but its listing catches less and is
harder to review:

- It does not say which features an item needs, whether a struct has private named fields, or
  whether a trait is dyn compatible. A change in any of them breaks users.
- The operators with a scalar on the left are hidden impls. Rustdoc shows it those only along with
  all other hidden items, such as `kernel::__private`, and it cannot tell the two apart.
- It names sealed traits and other private items by their module paths, so moving a file changes it.
- It lists each method and impl once for every type, which makes it six times as long.
"""
