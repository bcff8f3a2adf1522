//! New collections and studies.
