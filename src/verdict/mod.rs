//! The decision rule.
