//! What the generator gives.

use crate::base::files::Tree;
use crate::format::skill::Skill;
use crate::format::study::wordings::{WORDINGS, wording_name};
use crate::format::trial::{MATCHED, SHUFFLED};

#[derive(Default)]
pub struct Generated {
    /// The first wording of `matched`.
    pub matched: Tree,
    /// Its other wordings, which differ from the first only in `SKILL.md`. Version 1 has none.
    pub wordings: Vec<Tree>,
    pub shuffled: Tree,
    /// What both placebos keep of the skill's description.
    pub kept_description: Option<String>,
    pub warnings: Vec<String>,
}

impl Generated {
    /// Each folder with its name: `matched`, `matched-2` and so on, then `shuffled`.
    pub fn folders(&self) -> Vec<(String, &Tree)> {
        let wordings = std::iter::once(&self.matched).chain(&self.wordings).zip(1..);
        let wordings = wordings.map(|(files, number)| (wording_name(MATCHED, number), files));
        wordings.chain([(SHUFFLED.to_owned(), &self.shuffled)]).collect()
    }

    pub fn into_folders(self) -> Vec<(String, Tree)> {
        self.folders().into_iter().map(|(name, files)| (name, files.clone())).collect()
    }

    /// Warns that scripts have no placebo. Call it where the skill is installed with its files.
    pub fn warn_of_scripts(&mut self, skill: &Skill) {
        let warning =
            "the placebos' scripts do nothing, so the skill is tested as text and tools together";
        self.warnings.extend(skill.has_scripts().then(|| warning.to_owned()));
    }

    /// Placebos that so far all have the same files.
    pub(in crate::placebo) fn all(files: Tree) -> Self {
        let wordings = vec![files.clone(); WORDINGS - 1];
        Self { matched: files.clone(), wordings, shuffled: files, ..Self::default() }
    }

    /// Adds the placebos of the plugin's part called `name`. `put` adds one to its plugin.
    pub(in crate::placebo) fn add(
        &mut self,
        mut part: Self,
        name: &str,
        put: impl Fn(&Tree, &mut Tree),
    ) {
        self.all_matched().zip(part.all_matched()).for_each(|(whole, own)| put(own, whole));
        put(&part.shuffled, &mut self.shuffled);
        self.warnings.extend(part.warnings.iter().map(|warning| format!("{name}: {warning}")));
    }

    pub(super) fn all_matched(&mut self) -> impl Iterator<Item = &mut Tree> {
        std::iter::once(&mut self.matched).chain(&mut self.wordings)
    }
}
