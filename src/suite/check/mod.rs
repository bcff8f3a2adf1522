//! Is a suite fair?
