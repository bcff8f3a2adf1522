//! Tasks and suites.
