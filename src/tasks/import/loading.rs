//! Knows an assertion that the agent loaded a skill.
//!
//! A blind judge sees no transcript, so every arm would fail it. If the reply gave the skill away,
//! only the arms that have one could pass.

use std::sync::LazyLock;

use regex::Regex;

/// Stands for the skill's own name in the text that is searched.
const NAME: &str = "skillname";

pub fn is_about_loading(assertion: &str, skill_names: &[String]) -> bool {
    static LOADING: LazyLock<Regex> = LazyLock::new(|| {
        // Verbs that only skills are the object of, and those that are said of anything.
        let loads = r"(?:(?:re-?)?(?:load|activat|invo[kc]|trigger|rout|dispatch|consult)\w*)";
        let uses = r"(?:read|reads|reading|use|uses|used|using|select\w*|identif\w*|match\w*|appl\w*|follow\w*|referenc\w*|pick\w*|cho+se\w*|call\w*|force\w*|recommend\w*|hands? off|delegat\w*)";
        let any = format!("(?:{loads}|{uses})");
        let gap = r"(?:[^\s.;]|\.\S)*(?:\s+(?:[^\s.;]|\.\S)+){0,6}?\s+\W*(?:\S*/)?";
        let skill = r"skill(?:\(s\)|'s)?(?:$|[^\w-])";
        let done =
            r"(?:loaded|read|invoked|activated|triggered|selected|used|consulted|chosen|silent)";
        let patterns = [
            format!(r"\b{any}{gap}{skill}"),
            format!(r"\b{loads}{gap}skills\b"),
            format!(r"\b(?:{loads}|reads?|selects?|selected|identifie[sd]|matched){gap}{NAME}\b"),
            format!(
                r"\b(?:from|in|per)\s+(?:the\s+|its\s+)?\S*skill\.md\b.*\b{done}|\bfrom\s+\S*skill\.md"
            ),
            format!(
                r"\b(?:skill(?:\.md)?|{NAME})\W*\s(?:is|was|gets|stays|(?:should|must)(?: not)? be)\s+(?:not\s+|never\s+|\w+ly\s+)?{done}\b"
            ),
            format!(
                r"\b(?:skill|{NAME})\W*\s(?:(?:does|did|should|must)\s+)?(?:not\s+)?(?:trigger|activate|fire)[sd]?(?:\W*$|\s+(?:on|for|when|from|and|correctly)\b)"
            ),
        ];
        Regex::new(&patterns.join("|")).expect("a valid pattern")
    });
    let mut text = assertion.to_lowercase();
    // A name of one word, such as `pdf`, is also an ordinary word.
    for name in skill_names.iter().filter(|name| name.contains('-')) {
        text = text.replace(&name.to_lowercase(), NAME);
    }
    LOADING.is_match(&text)
}

/// Whether a prompt asks for one of these skills by name.
pub fn names_a_skill(prompt: &str, skill_names: &[String]) -> bool {
    let prompt = prompt.to_lowercase().replace(['`', '*', '"'], "");
    skill_names.iter().map(|name| name.to_lowercase()).any(|name| {
        let calls = [format!("{name} skill"), format!("{name}/skill.md"), format!("${name}")];
        calls.iter().any(|call| prompt.contains(call)) || prompt.starts_with(&format!("/{name}"))
    })
}

#[cfg(test)]
mod tests {
    fn is_left_out(assertion: &str) -> bool {
        super::is_about_loading(assertion, &["field-notes".into(), "pdf".into()])
    }

    #[test]
    fn assertions_on_loading_are_known() {
        for assertion in [
            "The agent reads the field-notes SKILL.md before it answers.",
            "Opens by reading `skills/field-notes/SKILL.md`",
            "Activates field-notes for the visit",
            "Routes to /field-notes",
            "field-notes is NOT loaded",
            "The pdf skill was correctly triggered",
            "Does not invoke any other skills",
            "The skill does not trigger.",
            "Lists the steps from SKILL.md",
        ] {
            assert!(is_left_out(assertion), "{assertion}");
        }
    }

    #[test]
    fn assertions_on_the_work_are_kept() {
        for assertion in [
            "The skill chooses metres when no unit is given.",
            "Reads the pdf and lists its pages",
            "Uses a skills section of at most five lines",
            "Writes a SKILL.md with a description",
            "Loads the survey. The skill asks one question",
            "Saves field-notes.txt",
        ] {
            assert!(!is_left_out(assertion), "{assertion}");
        }
    }
}
