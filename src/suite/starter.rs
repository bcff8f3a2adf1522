//! The starter suite.
