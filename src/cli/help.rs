//! The top-level help, which lists the commands by job. Clap can only list them in one row.

use std::fmt::Write as _;

use clap::Command;

/// Every command, under the heading of its job.
const GROUPS: [(&str, &[&str]); 6] = [
    ("Start here", &["test", "audit", "analyze", "gate"]),
    ("Keep a collection", &["init", "status", "report", "verify", "withdraw"]),
    ("Prepare a study", &["new", "tasks", "placebo", "pilot", "plan"]),
    ("Run a study step by step", &["register", "run", "verdict", "show", "triggers"]),
    ("Try sugarpill itself", &["demo", "doctor", "calibrate"]),
    ("Shells and editors", &["completions", "man", "schema"]),
];

pub fn grouped(command: Command) -> Command {
    let (heading, literal) =
        (command.get_styles().get_header(), command.get_styles().get_literal());
    let width = command.get_subcommands().map(|sub| sub.get_name().len()).max().unwrap_or(0);
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        let _ = writeln!(template, "\n{heading}{title}:{heading:#}");
        for sub in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = sub.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:width$}{literal:#}  {about}", sub.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let command = crate::cli::Cli::command();
        let mut all: Vec<&str> = command.get_subcommands().map(Command::get_name).collect();
        let mut listed = GROUPS.map(|(_, names)| names).concat();
        all.sort();
        listed.sort();
        assert_eq!(listed, all);
    }
}
