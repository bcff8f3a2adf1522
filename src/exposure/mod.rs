//! Task exposure.
