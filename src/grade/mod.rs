//! Running the hidden tests.
