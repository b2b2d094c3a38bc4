//! Tells people of a pipeline that has failed: once, by email and by webhook.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::{Message, SmtpTransport, Transport};
use regex::Regex;
use serde::Serialize;

use super::Environment;
use crate::error::{Error, ErrorKind, Result, Secrets};
use crate::project::definitions::Kind;
use crate::project::{Notifications, Smtp, with_variables};
use crate::storage::{StepRow, Users, Vault};

const MAX_MESSAGE_CHARACTERS: usize = 1000;
const SEND_TIME: Duration = Duration::from_secs(10);
const DEFAULT_BASE_URL: &str = "http://127.0.0.1:8470";

/// The body of the webhook. It has neither the run's parameters nor its context.
#[derive(Serialize)]
struct Notice {
    event: &'static str,
    pipeline: String,
    pipeline_id: i64,
    run_id: i64,
    trigger: String,
    step: Option<String>,
    message: String,
    link: String,
}

/// Does nothing unless the run's notice is due. The history keeps what came of it.
pub(crate) async fn notify(run: i64, environment: &Arc<Environment>) -> Result<()> {
    let environment = Arc::clone(environment);
    let send_once = move || {
        if !environment.catalog.move_notice(run, "due", Some("sending"))? {
            return Ok(());
        }
        let mut sender = Sender { environment: &environment, secrets: Secrets::default() };
        let sent = sender.send(run).map_err(|error| {
            Error::new(
                ErrorKind::Io,
                format!("the failure was not notified: {}", masked(&sender.secrets.mask(error.message()))),
            )
        });
        let outcome = sent.as_ref().map_or_else(|error| Some(error.message()), |is_sent| is_sent.then_some("sent"));
        environment.catalog.move_notice(run, "sending", outcome)?;
        sent.map(drop)
    };
    tokio::task::spawn_blocking(send_once).await?
}

struct Sender<'s> {
    environment: &'s Environment,
    secrets: Secrets,
}

impl Sender<'_> {
    /// Tells whether anyone is set to be told. One channel's fault does not stop the other.
    fn send(&mut self, run: i64) -> Result<bool> {
        let settings = self.environment.project.settings()?;
        let own = &settings.notifications;
        if own.active == Some(false) || (own.smtp.is_none() && own.webhook.is_none()) {
            return Ok(false);
        }
        let notice = self.notice(run, own)?;
        let mail = own.smtp.as_ref().map(|smtp| self.mail(&notice, smtp, own));
        let hook = own.webhook.as_ref().map(|url| self.post(&notice, url));
        let faults: Vec<String> = [mail, hook].into_iter().filter_map(|sent| Some(sent?.err()?.to_string())).collect();
        if faults.is_empty() { Ok(true) } else { Err(Error::invalid(faults.join("; "))) }
    }

    fn filled(&mut self, text: &str) -> Result<String> {
        let vault = Vault::of(&self.environment.catalog);
        with_variables(text, &mut |name| vault.required(name).inspect(|value| self.secrets.add(value)))
    }

    fn notice(&mut self, run: i64, settings: &Notifications) -> Result<Notice> {
        let Environment { catalog, project, address, .. } = self.environment;
        let gone = || Error::internal("the run is not in the history");
        let (run, steps) = catalog.run(run)?.ok_or_else(gone)?;
        let entry = catalog.entry(run.definition.ok_or_else(gone)?)?.ok_or_else(gone)?;
        let stated =
            project.cards(Kind::Pipeline)?.iter().find(|card| card.name == entry.name).and_then(|card| card.id);
        let pipeline_id = stated.unwrap_or(entry.number);
        let first = StepRow::first_failure(&steps);
        let reason = first.and_then(|step| step.reason.as_ref()).or(run.reason.as_ref());
        let base = settings.base_url.as_ref().or(address.get()).map_or(DEFAULT_BASE_URL, String::as_str);
        let base = self.filled(base)?;
        Ok(Notice {
            event: "pipeline_failed",
            link: format!("{}/data-architect/pipelines/{pipeline_id}?run_id={}", base.trim_end_matches('/'), run.id),
            pipeline: entry.name,
            pipeline_id,
            run_id: run.id,
            step: first.map(|step| step.name.clone()),
            message: cut(masked(reason.map_or("", String::as_str))),
            trigger: run.trigger,
        })
    }

    fn mail(&mut self, notice: &Notice, smtp: &Smtp, settings: &Notifications) -> Result<()> {
        let mailbox = |text: &str| {
            text.parse::<Mailbox>().map_err(|_| Error::invalid(format!("`{text}` is not an email address")))
        };
        let recipients: Vec<Mailbox> = match &settings.recipients {
            Some(named) => named.iter().map(|text| mailbox(&self.filled(text)?)).collect::<Result<_>>()?,
            None => {
                let users = Users(self.environment.catalog.clone()).all()?;
                users.iter().filter(|user| user.role == "admin").flat_map(|user| mailbox(&user.name)).collect()
            }
        };
        if recipients.is_empty() {
            return Err(Error::invalid(
                "the email has no recipient: list some, or give an admin an address for a name",
            ));
        }
        let Notice { pipeline, run_id, trigger, message, link, .. } = notice;
        let step = notice.step.as_deref().unwrap_or("none had started");
        let body = format!(
            "Pipeline: {pipeline}\nRun: {run_id}\nTrigger: {trigger}\nFirst failed step: {step}\n\n{message}\n\n{link}\n"
        );
        let failed = |cause: &dyn std::fmt::Display| Error::invalid(format!("the email: {cause}"));
        let email = recipients
            .into_iter()
            .fold(Message::builder().from(mailbox(&self.filled(&smtp.from)?)?), |email, to| email.to(to))
            .subject(format!("Pipeline {pipeline} failed (run {run_id})"))
            .header(ContentType::TEXT_PLAIN)
            .body(body)
            .map_err(|cause| failed(&cause))?;
        let mut server = SmtpTransport::from_url(&self.filled(&smtp.url)?).map_err(|cause| failed(&cause))?;
        if let Some(user) = &smtp.user {
            let password = self.filled(smtp.password.as_deref().unwrap_or_default())?;
            self.secrets.add(&password);
            server = server.credentials((self.filled(user)?, password).into());
        }
        server.timeout(Some(SEND_TIME)).build().send(&email).map(drop).map_err(|cause| failed(&cause))
    }

    fn post(&mut self, notice: &Notice, url: &str) -> Result<()> {
        // The URL of a webhook is often its password.
        let url = self.filled(url)?;
        self.secrets.add(&url);
        let config = ureq::Agent::config_builder().max_redirects(0).timeout_global(Some(SEND_TIME));
        let request = ureq::Agent::from(config.build()).post(&url).header("Content-Type", "application/json");
        let body = serde_json::to_string(notice).map_err(|cause| Error::internal(cause.to_string()))?;
        match request.send(body).map(|response| response.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) => Err(Error::invalid(format!("the webhook: http status: {}", status.as_u16()))),
            Err(cause) => Err(Error::invalid(format!("the webhook: {cause}"))),
        }
    }
}

/// Known secrets are masked where an error arises. This catches what only looks like one, such as a value in a row.
fn masked(text: &str) -> String {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#"(?:passw(?:or)?d|passphrase|pwd|secret|token|(?:api|access|private)[_ -]?key|authorization)\w*\\?["']?\s*[:=]\s*"#;
        let value = r#"(?:(?:bearer|basic)\s+)?(?:\\?"[^"]*"?|'[^']*'?|[^\s"']+)"#;
        Regex::new(&format!(
            r"(?i)({name}){value}|(\bbearer\s+)[\w.~+/=-]+|(://[^\s:/@]*:)\S*(@)|\blineal_[0-9a-f]{{64}}"
        ))
        .expect("the pattern is fixed")
    });
    SECRET.replace_all(text, "$1$2$3***$4").into_owned()
}

fn cut(text: String) -> String {
    match text.chars().nth(MAX_MESSAGE_CHARACTERS) {
        Some(_) => text.chars().take(MAX_MESSAGE_CHARACTERS - 1).chain(['…']).collect(),
        None => text,
    }
}
