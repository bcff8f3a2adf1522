//! A small open model, in process.
