//! sugarpill.yaml.
