//! A small open model, in process. It answers in one reply and has no tools.

#[cfg(feature = "local")]
mod agent;
#[cfg(feature = "local")]
mod hub;
#[cfg(feature = "local")]
mod model;
#[cfg(feature = "local")]
mod source;

#[cfg(not(feature = "local"))]
pub use absent::{open, pin};
#[cfg(feature = "local")]
pub use agent::{open, pin};

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

#[cfg(not(feature = "local"))]
mod absent {
    use std::collections::BTreeMap;
    use std::path::Path;

    use crate::base::files::Digest;
    use crate::error::{Error, Result};
    use crate::format::study::lock::ModelPins;
    use crate::format::study::terms::AgentSpec;
    use crate::runner::agent::Agent;

    pub fn pin(_: &str, _: &Path) -> Result<BTreeMap<String, Digest>> {
        Err(left_out())
    }

    pub fn open(_: &AgentSpec, _: &ModelPins, _: &Path) -> Result<Box<dyn Agent>> {
        Err(left_out())
    }

    fn left_out() -> Error {
        Error::new("this build of sugarpill has no `local` agent")
            .help("install it again without `--no-default-features`")
    }
}
