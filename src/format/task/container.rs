//! The container that a task asks for, with Harbor's settings.

use std::collections::BTreeMap;

use crate::base::files::{Entry, Tree};

pub const DOCKERFILE: &str = "Dockerfile";

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    /// The build context, with a [`DOCKERFILE`]. It may hold skills, which no arm may get.
    pub context: Tree,
    pub settings: ContainerSettings,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainerSettings {
    pub cpus: Option<f64>,
    /// `None` is the image's own user.
    pub agent_user: Option<String>,
    pub grader_user: Option<String>,
    /// Whether the reference solution is cut off from the network, as the agent is.
    pub is_offline: bool,
    /// Whether its `ENTRYPOINT` runs, and its workspace keeps modes, owners and empty folders.
    pub follows_harbor: bool,
    /// What every process in it gets.
    pub variables: BTreeMap<String, String>,
    pub solution_variables: BTreeMap<String, String>,
}

/// What each of a task's runs may take, where the task says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub memory_mb: Option<u64>,
    pub storage_mb: Option<u64>,
}

impl Container {
    /// A container of a ready image.
    pub(super) fn of_image(image: &str, settings: ContainerSettings) -> Self {
        let dockerfile = Entry::file(format!("FROM {}\n", image.trim()));
        Self { context: Tree::from_iter([(DOCKERFILE, dockerfile)]), settings }
    }
}
