//! Each `hsx` command in the manual's `sh` blocks runs, in order, with free ports in place of the usual ones.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::harness::{Finished, Folder, repository, vector};
use crate::manual::{pages, with_examples};
use crate::pty::Terminal;
use crate::support::ReservedPort;
use crate::support::nats::Nats;

/// `cargo xtask trial`, the library's tests and those in `tests/clients` use these.
const OTHER_PROGRAMS: [&str; 4] = ["cargo", "code", "jupyter", "nats-server"];

/// A reader of one page.
struct Desk {
    folder: Folder,
    /// The executive's, the VM's and the relay's.
    ports: [ReservedPort; 3],
    servers: Vec<Child>,
    nats: Option<Nats>,
    has_bench: bool,
    relay_address: String,
}

impl Desk {
    fn new() -> Self {
        let folder = with_examples();
        for name in ["logger.mvasm", "sensor.mvasm", "print.inc"] {
            folder.write(name, folder.read(&format!("examples/mailbox/{name}")));
        }
        for (name, original) in
            [("main.mvasm", "main.mvasm"), ("main.hxo", "main.hxo"), ("lib.mvasm", "lib.mvasm")]
        {
            folder.write(name, std::fs::read(vector(&format!("asm/link_{original}"))).unwrap());
        }
        folder.write("app.c", "int level(void);\nint main(void) { return level(); }");
        folder.write("drivers.c", "int level(void) { return 1; }");
        folder.write("startup.mvasm", "idle: RET");
        let (ports, relay_address) = ([(); 3].map(|()| ReservedPort::new()), String::new());
        Self { folder, ports, servers: Vec::new(), nats: None, has_bench: false, relay_address }
    }

    /// Without `hsx`, and with the flags that take the place of defaults.
    fn words_of(&self, line: &str) -> Vec<String> {
        let [exec, vm, relay] = self.ports.each_ref().map(|port| port.number().to_string());
        let line = line.replace("9998", &exec).replace("9999", &vm);
        let line = line.replace("relay://bench-1:9997/5f1c...", &self.relay_address);
        let line = line.replace(
            "nats://127.0.0.1:4222",
            &self.nats.as_ref().map(Nats::url).unwrap_or_default(),
        );
        let mut words = shlex::split(&line).unwrap().split_off(1);
        words.retain(|word| word != "&");
        let flags = match &Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["execd", ..] => format!("--listen {exec}"),
            ["shell", ..] | ["dbg"] => format!("--port {exec}"),
            ["manager", ..] => format!("--exec-port {exec} --vm-port {vm}"),
            ["relay", ..] => format!("--listen {relay} --listen-host 127.0.0.1 --port {exec}"),
            _ => String::new(),
        };
        words.splice(1..1, flags.split_whitespace().map(String::from));
        words
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.folder.command(&[]);
        command.args(self.words_of(line)).env("JUPYTER_DATA_DIR", self.folder.path("jupyter"));
        command.envs(self.nats.as_ref().map(|nats| ("NATS_URL", nats.url())));
        command
    }

    fn serve(&mut self, line: &str) {
        let mut server =
            self.command(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let greeting = BufReader::new(server.stdout.as_mut().unwrap()).lines().next();
        self.servers.push(server);
        assert!(greeting.is_some(), "{line} has ended");
    }

    fn perform(&mut self, line: &str) {
        let needs_executive = line.contains("--port 9998") || line.starts_with("hsx relay");
        if needs_executive && self.servers.is_empty() {
            self.serve("hsx execd logger.mvasm sensor.mvasm");
        }
        self.has_bench |= line.starts_with("hsx manager");
        if line.starts_with("hsx execd") || line.ends_with('&') {
            self.serve(line);
        } else if line.starts_with("hsx tui") {
            self.folder.succeeds(&["asm", "logger.mvasm", "-o", "app.hxe"]);
            let words = self.words_of(&line.replace("-c continue", "-c stepi"));
            let words = Vec::from_iter(words.iter().map(String::as_str));
            Terminal::open(&self.folder, &words, "1").press_and_find("", "Source");
        } else {
            // A debugger connects at its first command.
            let mut command = self.command(line);
            command.args(["-c", "ps"].iter().filter(|_| line.starts_with("hsx dbg")));
            let run = |command: &mut Command| Finished::from(command.output().unwrap());
            let finished = match line {
                // A node registers a moment after its bench is up.
                "hsx cluster" => crate::support::eventually(|| {
                    Some(run(&mut command)).filter(|it| it.stdout.contains("bench-1"))
                }),
                _ => run(&mut command),
            };
            assert_eq!(finished.status, 0, "{line}: {}", finished.stderr);
            if line == "hsx relay address" {
                self.relay_address = finished.stdout.trim().into();
            }
        }
    }

    fn stop_servers(&mut self) {
        for mut server in self.servers.drain(..) {
            let _ = server.kill().and_then(|()| server.wait());
        }
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.stop_servers();
        if self.has_bench {
            let _ = self.command("hsx manager stop").output();
        }
    }
}

#[test]
fn every_command_in_the_manual_runs() {
    let mut performed = 0;
    for page in pages() {
        let (text, mut desk) = (std::fs::read_to_string(&page).unwrap(), Desk::new());
        for block in text.split("```").filter_map(|block| block.strip_prefix("sh\n")) {
            if block.contains("hsx execd") {
                desk.stop_servers();
            }
            for line in block.lines().map(|line| line.split(" #").next().unwrap().trim()) {
                match line.split(' ').next().unwrap() {
                    "" => {}
                    "hsx" => {
                        desk.perform(line);
                        performed += 1;
                    }
                    "nats-server" => desk.nats = Some(Nats::start()),
                    other => assert!(OTHER_PROGRAMS.contains(&other), "{page:?}: {line}"),
                }
            }
        }
    }
    assert!(performed > 30, "{performed}");
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches(['#', ' ']).replace(' ', "-").to_lowercase();
        kept.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut linked = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let file = file.canonicalize().unwrap_or_else(|_| panic!("{page:?}: {link}"));
            if !heading.is_empty() {
                let text = std::fs::read_to_string(&file).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|line| anchor(line) == heading), "{page:?}: {link}");
            }
            linked.push(file);
        }
    }
    let lost = pages()
        .into_iter()
        .find(|page| !linked.contains(page) && *page != repository().join("README.md"));
    assert_eq!(lost, None);
}
