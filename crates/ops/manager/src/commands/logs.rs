//! `logs`, from the files or as they come.

use std::io::{self, BufRead};
use std::ops::ControlFlow;
use std::time::Duration;

use clap::Args;
use clap::builder::PossibleValuesParser;
use hsx_cli::{Console, Report};
use hsxdbg::Result;

use super::Manager;
use crate::contact::Contact;
use crate::log_files::{self, SOURCES};
use crate::messages::{Line, Request};
use crate::views;

/// How long Ctrl+C, or a new supervisor, may go unnoticed.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Of a supervisor that has begun since the last look.
const LINES_CAUGHT_UP: usize = 1000;

#[derive(Args)]
pub struct Logs {
    /// All, unless some are named
    #[arg(value_name = "SOURCE", ignore_case = true, value_parser = PossibleValuesParser::new(SOURCES.into_iter().chain(["all"])))]
    sources: Vec<String>,

    /// Go on with each new line, until Ctrl+C
    #[arg(short, long)]
    pub(crate) follow: bool,

    /// How many of the earlier lines
    #[arg(short = 'n', long, value_name = "N", default_value_t = 40)]
    pub(crate) lines: usize,
}

impl Logs {
    /// None stands for all.
    pub(crate) fn sources(&self) -> Vec<String> {
        let named = Vec::from_iter(self.sources.iter().map(|source| source.to_lowercase()));
        if named.contains(&"all".into()) { Vec::new() } else { named }
    }
}

impl Manager {
    pub(super) fn show_logs(&self, logs: Logs, console: &mut dyn Console) -> Result<Report> {
        let (sources, contact) = (logs.sources(), self.find()?);
        let folder = match &contact {
            Some(contact) => contact.log_folder.clone(),
            None => self.flags.load(false)?.logging.folder,
        };
        let earlier = || log_files::tail(&folder, &sources, logs.lines);
        if !logs.follow {
            let lines = earlier();
            let report =
                Report::default().with("lines", &lines).lines(lines.iter().map(views::log_line));
            return Ok(report.or_line(&format!("Nothing is logged in {}.", folder.display())));
        }
        let _following = self.interrupt.note_if_raised();
        let mut show = |line: Line| match self.as_json {
            true => console.json_line(&serde_json::json!(line)),
            false => console.show(vec![views::log_line(&line)]),
        };
        let mut flow = match &contact {
            Some(contact) => self.follow(contact, &sources, (logs.lines, ""), &mut show),
            None => earlier().into_iter().try_for_each(&mut show),
        };
        let mut since = log_files::now();
        while flow.is_continue() && !self.interrupt.is_raised() {
            std::thread::sleep(BETWEEN_LOOKS);
            if let Some(contact) = self.find()? {
                flow = self.follow(&contact, &sources, (LINES_CAUGHT_UP, &since), &mut show);
                since = log_files::now();
            }
        }
        Ok(Report::silent())
    }

    /// Until that supervisor ends. It begins with so many earlier lines, of those since a time.
    fn follow(
        &self,
        contact: &Contact,
        sources: &[String],
        (lines, since): (usize, &str),
        show: &mut impl FnMut(Line) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let Ok((earlier, mut later)) =
            contact.converse::<Vec<Line>>(Request::Follow { sources: sources.into(), lines })
        else {
            return ControlFlow::Continue(());
        };
        earlier.into_iter().filter(|line| *line.time >= *since).try_for_each(&mut *show)?;
        let (_, mut text) = (later.get_ref().set_read_timeout(Some(BETWEEN_LOOKS)), Vec::new());
        while !self.interrupt.is_raised() {
            match later.read_until(b'\n', &mut text).map_err(|why| why.kind()) {
                Ok(1..) => serde_json::from_slice(&std::mem::take(&mut text))
                    .into_iter()
                    .try_for_each(&mut *show)?,
                Err(io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {}
                _ => break,
            }
        }
        ControlFlow::Continue(())
    }
}
