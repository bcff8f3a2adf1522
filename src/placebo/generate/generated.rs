//! What the generator gives.

use crate::base::files::Tree;
use crate::format::skill::Skill;

#[derive(Default)]
pub struct Generated {
    /// Each text's folder and its name, in the order of [`Context::texts`](crate::placebo::Context::texts).
    pub texts: Vec<(String, Tree)>,
    /// What every text keeps of the skill's description.
    pub kept_description: Option<String>,
    pub warnings: Vec<String>,
}

impl Generated {
    /// Each folder with its name: `matched`, `matched-2` and so on, then `shuffled` and so on.
    pub fn folders(&self) -> Vec<(String, &Tree)> {
        self.texts.iter().map(|(name, files)| (name.clone(), files)).collect()
    }

    /// Warns that scripts have no placebo. Call it where the skill is installed with its files.
    pub fn warn_of_scripts(&mut self, skill: &Skill) {
        let warning =
            "the placebos' scripts do nothing, so the skill is tested as text and tools together";
        self.warnings.extend(skill.has_scripts().then(|| warning.to_owned()));
    }

    /// Texts that so far all have the same files.
    pub(in crate::placebo) fn all(names: Vec<String>, files: &Tree) -> Self {
        let texts = names.into_iter().map(|name| (name, files.clone())).collect();
        Self { texts, ..Self::default() }
    }

    /// Adds the placebos of the plugin's part called `name`. `put` adds one to its plugin.
    pub(in crate::placebo) fn add(
        &mut self,
        part: Self,
        name: &str,
        put: impl Fn(&Tree, &mut Tree),
    ) {
        for ((_, whole), (_, own)) in self.texts.iter_mut().zip(&part.texts) {
            put(own, whole);
        }
        self.warnings.extend(part.warnings.iter().map(|warning| format!("{name}: {warning}")));
    }
}
