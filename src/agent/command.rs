//! Any shell line as an agent.
