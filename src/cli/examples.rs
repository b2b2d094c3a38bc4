//! The examples at the end of `--help`.

use clap::Command;

/// Command lines, each with what it does. One is shown under the command that it starts with. The names are the demo's.
const EXAMPLES: &[(&str, &str)] = &[
    ("sql \"SELECT city, count(*) FROM 'data/customers.csv' GROUP BY city\"", "Query a file"),
    ("sql --file report.sql --format csv", "Print a script's results as CSV"),
    ("sql --connect grpc://127.0.0.1:50051 \"SHOW TABLES\"", "Ask a server"),
    ("runs --format json", "The history, for a program to read"),
    ("run", "Run all transforms"),
    ("run +daily_revenue", "Run a transform and all that it reads"),
    ("run graphs/returns.grf", "Run a graph"),
    ("run old-project/graph/orders.grf -p DAY=2026-01-31", "Give one a parameter"),
    ("flow --config flows/clicks.yaml", "Run a flow"),
    ("flow --config flows/clicks.yaml --sample data/clicks.jsonl", "Try the rules on a file, and send nothing"),
    ("retry 42 --resume", "Run what run 42 left undone"),
    ("cancel 42", "Stop run 42"),
    ("schedules", "See what runs next"),
    ("check", "Check the whole project"),
    ("check old-project/graph", "See which of a folder's graphs will run"),
    ("explain daily_revenue", "Show a transform's plan"),
    ("verify orders", "Prove that an incremental table equals a rebuild"),
    ("lineage daily_revenue.revenue --upstream", "Trace a column to its sources"),
    ("lineage --format mermaid -o lineage.mmd", "Draw the whole project"),
    ("impact orders.status", "See what depends on a column"),
    ("impact --since origin/main", "Fail a branch that breaks a reader"),
    ("diagnostics", "List the project's troubles"),
    ("replace raw_orders data/orders_v2.csv --map status=state", "Preview the edits, and ask before making them"),
    ("storage list price_list", "List the objects of the model price_list"),
    ("storage save price_list rates rates.json", "Give it a file"),
    ("vault set WAREHOUSE_PASSWORD", "Ask for a secret, and store it"),
    ("serve", "Serve on loopback"),
    ("serve --http 0.0.0.0:8443 --tls-cert cert.pem --tls-key key.pem", "Serve other machines"),
    ("cluster scheduler", "Start a scheduler on loopback"),
    ("cluster worker --cluster grpc://10.0.0.1:50050 --listen 10.0.0.2:50052", "Join one on another machine"),
    ("user add ada --role admin --password", "Add an administrator, who logs in with a password"),
    ("demo", "Make the sample in lineal-demo"),
    ("init shop", "Start a project in the folder shop"),
    ("vacuum --keep \"7 days\"", "Keep a week of versions"),
    ("completions bash > ~/.lineal.bash", "Write them for Bash, and `source` that file in ~/.bashrc"),
    ("completions fish | source", "Load them in fish"),
];

const FIRST_STEPS: &[(&str, &str)] = &[
    ("demo", "Make a sample project, and run it"),
    ("--project lineal-demo", "Open the SQL shell on it"),
    ("help run", "See a command's options and examples"),
];

pub fn added_to(command: Command) -> Command {
    command.after_help(section(FIRST_STEPS.iter())).mut_subcommands(|command| {
        let help = section(of(command.get_name()));
        let name = command.get_name().to_owned();
        command.after_help(help).mut_subcommands(|inner| {
            let own: Vec<_> = of(&name).filter(|(line, _)| line.split(' ').nth(1) == Some(inner.get_name())).collect();
            if own.is_empty() { inner } else { inner.after_help(section(own.into_iter())) }
        })
    })
}

fn of(command: &str) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    EXAMPLES.iter().filter(move |(line, _)| line.split(' ').next() == Some(command))
}

fn section<'a>(examples: impl Iterator<Item = &'a (&'a str, &'a str)>) -> String {
    let examples: Vec<String> = examples.map(|(line, purpose)| format!("  # {purpose}\n  lineal {line}")).collect();
    format!("Examples:\n{}", examples.join("\n"))
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::arguments::Arguments;

    #[test]
    fn every_command_has_an_example() {
        for command in Arguments::command().get_subcommands() {
            assert!(of(command.get_name()).next().is_some(), "{}", command.get_name());
        }
    }

    #[test]
    fn every_example_is_a_valid_command_line() {
        for (line, _) in EXAMPLES.iter().chain(FIRST_STEPS) {
            let words = shlex::split(&format!("lineal {line}")).unwrap();
            match Arguments::try_parse_from(words.into_iter().take_while(|word| word != ">" && word != "|")) {
                Ok(arguments) => assert_eq!(arguments.conflict(), None, "{line}"),
                Err(error) => assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{line}: {error}"),
            }
        }
    }
}
