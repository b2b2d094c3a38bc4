//! Takes events to a file and to a URL. Requests go in order from a thread of their own, so no step waits for them.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, mpsc};
use std::time::Duration;

use tokio::sync::oneshot;
use ureq::Agent;
use ureq::http::Uri;

use crate::error::{Error, Result, locked};
use crate::job::Secrets;
use crate::project::{OpenLineage, with_variables};
use crate::storage::Vault;

const ROUTE: &str = "/api/v1/lineage";
const CONNECT_TIME: Duration = Duration::from_secs(5);
const READ_TIME: Duration = Duration::from_secs(10);
/// After this many in a row, the rest of the run's events are not sent.
const MOST_TIMEOUTS: usize = 2;

pub(super) struct Sender {
    file: Option<PathBuf>,
    pub secrets: Secrets,
    state: Mutex<State>,
}

struct State {
    /// The thread's queue, and its warning once that is closed.
    requests: Option<(mpsc::Sender<String>, oneshot::Receiver<Option<String>>)>,
    file_fault: Option<String>,
}

impl Sender {
    pub fn start(settings: &OpenLineage, root: &Path, vault: &Vault) -> Result<Option<Self>> {
        let mut secrets = Secrets::default();
        let mut secret = |name: &str| vault.required(name).inspect(|value| secrets.add(value));
        let mut filled = |setting: &Option<String>| {
            setting
                .as_deref()
                .map(|text| with_variables(text, &mut secret))
                .transpose()
                .map(|text| text.filter(|text| !text.is_empty()))
        };
        let file = filled(&settings.file)?.map(|file| root.join(file));
        let receiver = filled(&settings.url)
            .and_then(|url| url.map(|url| Receiver::at(&url, filled(&settings.token)?)).transpose());
        let requests = receiver.transpose().map(|receiver| {
            let ((queue, events), (report, warning)) = (mpsc::channel(), oneshot::channel());
            std::thread::spawn(move || {
                report.send(receiver.map_or_else(
                    |error| Some(format!("no OpenLineage event is sent: {error}")),
                    |receiver| receiver.post_all(events),
                ))
            });
            (queue, warning)
        });
        Ok((file.is_some() || requests.is_some()).then(|| Self {
            file,
            secrets,
            state: Mutex::new(State { requests, file_fault: None }),
        }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    pub fn send(&self, event: String) {
        let mut state = self.state();
        if let Some(path) = &self.file {
            // One write, so that the lines of two processes do not mix.
            let append = |()| {
                OpenOptions::new().create(true).append(true).open(path)?.write_all(format!("{event}\n").as_bytes())
            };
            if let Err(cause) = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(append) {
                state.file_fault = Some(format!("OpenLineage events are lost: {}", Error::io("write", path, cause)));
            }
        }
        // A thread that has ended has left its warning.
        state.requests.iter().for_each(|(queue, _)| _ = queue.send(event.clone()));
    }

    pub async fn finish(&self) -> Vec<String> {
        let warning = self.state().requests.take().map(|(_, warning)| warning);
        let of_requests = match warning {
            Some(warning) => warning.await.ok().flatten(),
            None => None,
        };
        self.state().file_fault.take().into_iter().chain(of_requests).collect()
    }
}

struct Receiver {
    agent: Agent,
    url: Uri,
    token: Option<String>,
}

impl Receiver {
    fn at(url: &str, token: Option<String>) -> Result<Self> {
        let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let address = address.trim_end_matches('/');
        let url = format!("{}{ROUTE}{query}", address.strip_suffix(ROUTE).unwrap_or(address)).parse::<Uri>().ok();
        // The URL may hold a password, so it is not shown.
        let url = url
            .filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
            .ok_or_else(|| Error::invalid("`url` must start with http:// or https://"))?;
        let config =
            Agent::config_builder().http_status_as_error(false).max_redirects(0).max_redirects_will_error(false);
        let config = config
            .timeout_resolve(Some(CONNECT_TIME))
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_send_body(Some(READ_TIME));
        Ok(Self { agent: config.timeout_recv_response(Some(READ_TIME)).build().into(), url, token })
    }

    fn post_all(&self, events: mpsc::Receiver<String>) -> Option<String> {
        let (mut all, mut lost, mut timeouts, mut cause) = (0, 0, 0, None);
        for event in events {
            let outcome = (timeouts < MOST_TIMEOUTS).then(|| self.post(&event));
            timeouts = if matches!(outcome, None | Some(Err(ureq::Error::Timeout(_)))) { timeouts + 1 } else { 0 };
            (all, lost) = (all + 1, lost + usize::from(!matches!(outcome, Some(Ok(())))));
            cause = cause.or_else(|| outcome?.err());
        }
        let host = self.url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        cause.map(|cause| format!("{lost} of {all} OpenLineage event(s) did not reach {host}: {cause}"))
    }

    fn post(&self, event: &str) -> Result<(), ureq::Error> {
        let request =
            self.agent.post(&self.url).header("Content-Type", "application/json").header("Accept", "application/json");
        let request = self
            .token
            .iter()
            .fold(request, |request, token| request.header("Authorization", format!("Bearer {token}")));
        let status = request.send(event)?.status();
        if status.is_success() { Ok(()) } else { Err(ureq::Error::StatusCode(status.as_u16())) }
    }
}
