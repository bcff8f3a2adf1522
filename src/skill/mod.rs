//! A skill folder.
