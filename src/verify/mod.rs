//! Checking receipts.
