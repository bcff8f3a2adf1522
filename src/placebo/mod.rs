//! Placebos and their lint.
