//! Has a model read a skill and propose its claim.

use super::material::Material;
use super::{DraftFrom, Notebook, answers, prompts};
use crate::error::Result;
use crate::format::skill::Skill;
use crate::format::task::Task;
use crate::format::trial::metric;

/// The metrics of which a skill may promise less.
const SAVINGS: [&str; 4] =
    [metric::OUTPUT_TOKENS, metric::LINES_ADDED, metric::FILES_CREATED, metric::TURNS];
const MOST_TERMS: usize = 8;
const SHORTEST_TERM: usize = 4;
const LONGEST_SENTENCE: usize = 300;

/// Whatever could be read of the model's proposal.
#[derive(Debug, Default, PartialEq)]
pub struct Proposal {
    pub sentence: Option<String>,
    /// The metric that the skill promises to lower, if it does not promise better work.
    pub saving: Option<&'static str>,
    pub mechanism: Vec<String>,
    pub trigger: Option<String>,
}

/// `tasks` are those that the study has so far.
pub fn propose(skill: &Skill, tasks: &[Task], notebook: &Notebook) -> Result<Proposal> {
    let prompt = format!(
        "{}The skill will be compared with no skill, and with texts of its length that hold none \
         of its advice. Propose what to claim for it. Answer in exactly four lines:\n\
         CLAIM: one plain sentence that starts \"With the skill, the agent\", and says what its \
         user gains\n\
         METRIC: pass if it promises work that is better or follows its rules; or, only if its \
         main promise is less of something, one of {}\n\
         MECHANISM: up to {MOST_TERMS} distinctive terms from its text that carry its method and \
         that no user's request would hold, separated by commas\n\
         TRIGGER: none, unless its description gives its method away; then a description that \
         says only when to use it\n",
        prompts::background(&Material::of(skill, DraftFrom::Skill)?),
        SAVINGS.join(", "),
    );
    Ok(read(&notebook.answer(&prompt)?, skill, tasks))
}

fn read(answer: &str, skill: &Skill, tasks: &[Task]) -> Proposal {
    let field = |key| answers::field(answer, key).map(|value| value.trim_matches('"'));
    let fits = |text: &&str| text.chars().count() <= LONGEST_SENTENCE;
    let sentence = field("claim").filter(|text| text.starts_with("With the skill")).filter(fits);
    let trigger = field("trigger").filter(|text| !text.to_lowercase().starts_with("none"));
    let metric = field("metric").and_then(|value| value.split([' ', ',', '.']).next());
    Proposal {
        sentence: sentence.map(String::from),
        saving: SAVINGS.into_iter().find(|name| Some(*name) == metric),
        mechanism: usable_terms(field("mechanism").unwrap_or_default(), skill, tasks),
        trigger: trigger
            .filter(|text| text.contains(' ') && skill.description().is_some())
            .filter(fits)
            .map(String::from),
    }
}

/// The terms that the skill's body has, and that neither its name, its description nor a task does.
/// Any other would only refuse a task, or change when a placebo is loaded.
fn usable_terms(listed: &str, skill: &Skill, tasks: &[Task]) -> Vec<String> {
    let body = skill.body().to_lowercase();
    let mut shared = vec![skill.name(), skill.description().unwrap_or_default()];
    for task in tasks {
        shared.push(&task.instruction);
        shared.extend(task.environment.iter().filter_map(|(_, entry)| entry.text()));
    }
    let shared = shared.join("\n").to_lowercase();
    let terms =
        listed.split(',').map(|term| term.trim_matches([' ', '`', '"', '.']).to_lowercase());
    terms
        .filter(|term| term.chars().count() >= SHORTEST_TERM)
        .filter(|term| body.contains(term) && !shared.contains(term))
        .take(MOST_TERMS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::{Entry, Tree};

    fn proposal(answer: &str) -> Proposal {
        let text = "---\nname: memo\ndescription: Use for a memo.\n---\nSign a memo OKAPI, in ink.";
        let skill = Skill::from_tree(Tree::from_iter([("SKILL.md", Entry::file(text))]), "memo");
        let task = Task::example(&[("instruction.md", "Write in ink."), ("tests/test.sh", "true")]);
        read(answer, &skill.unwrap(), &[task])
    }

    #[test]
    fn only_terms_that_are_the_bodys_own_become_the_mechanism() {
        let answer = "**CLAIM:** With the skill, the agent signs.\nMETRIC: output_tokens\n\
            MECHANISM: `OKAPI`, memo, in ink, zebra\nTRIGGER: None.";
        let expected = Proposal {
            sentence: Some("With the skill, the agent signs.".into()),
            saving: Some(metric::OUTPUT_TOKENS),
            mechanism: vec!["okapi".into()],
            trigger: None,
        };
        assert_eq!(proposal(answer), expected);
    }

    #[test]
    fn an_answer_that_cannot_be_read_proposes_nothing() {
        assert_eq!(proposal("CLAIM: one plain sentence\nMETRIC: cost"), Proposal::default());
    }
}
