//! The top-level help, which lists the commands by job. Clap can only list them in one row.

use std::fmt::Write as _;

use clap::Command;

/// Every command, under the heading of its job. `--help` shows only the first groups.
const GROUPS: [(&str, &[&str]); 7] = [
    ("For a skill", &["try", "test", "audit", "show", "doctor"]),
    ("For a collection of skills", &["init", "gate"]),
    ("Keep a collection", &["status", "report", "verify", "withdraw"]),
    ("Prepare a study", &["new", "tasks", "placebo", "pilot", "plan"]),
    ("Run a study step by step", &["register", "run", "verdict", "triggers"]),
    ("Other results, and sugarpill's own", &["analyze", "demo", "calibrate"]),
    ("Shells and editors", &["completions", "man", "schema"]),
];
const GROUPS_FOR_NEWCOMERS: usize = 2;

pub fn with_commands(command: Command, lists_all: bool) -> Command {
    let groups = if lists_all { &GROUPS[..] } else { &GROUPS[..GROUPS_FOR_NEWCOMERS] };
    let (heading, literal) =
        (command.get_styles().get_header(), command.get_styles().get_literal());
    let width =
        groups.iter().flat_map(|(_, names)| *names).map(|name| name.len()).max().unwrap_or(0);
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in groups {
        let _ = writeln!(template, "\n{heading}{title}:{heading:#}");
        for sub in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = sub.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:width$}{literal:#}  {about}", sub.get_name());
        }
    }
    if !lists_all {
        template += "\nStart with `sugarpill test PATH`. `sugarpill help` lists every command.\n";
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
