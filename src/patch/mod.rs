//! changes.patch.
