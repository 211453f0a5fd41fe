//! Loading and reloading a node's tasks and their symbols.

use std::path::{Path, PathBuf};

use hsx_image::metadata::{CommandDecl, MailboxDecl, ValueDecl};
use hsx_protocol::v1::{self, *};
use hsx_protocol::{EventKind, Pid, Result, StopReason};
use hsx_runtime::mailbox::Address;
use hsx_runtime::{Input, Task};
use hsx_support::files;
use hsx_toolchain::Program;
use serde_json::{Value, json};

use super::HsxTarget;
use super::registry::real;
use crate::debugged::Debugged;
use crate::run;
use crate::target::loading::{ProgramSpec, load_failed};

const FLAG_MANIFEST: u16 = 1;

/// The file that was tried, and what was wrong with it unless it is missing.
type SymbolTrouble = (String, Option<String>);

/// Its name without the number of its instance.
pub(super) fn base_name(task: &Task) -> &str {
    task.name.rsplit_once("_#").map_or(&task.name, |(base, _)| base)
}

/// Reading a pipe or a device could hold up every client for ever.
pub(in crate::target) fn require_plain_file(path: &Path) -> Result<()> {
    match std::fs::metadata(path) {
        Ok(found) if !found.is_file() => {
            Err(load_failed(format!("{} is not a regular file", path.display())))
        }
        _ => Ok(()),
    }
}

/// Gives a program the symbols in `chosen`, which is relative to it, or else those beside it.
fn read_symbols(program: &mut Program, chosen: Option<&Path>) -> Option<SymbolTrouble> {
    let path = match chosen {
        Some(chosen) => files::folder_of(&program.path).join(chosen),
        None if program.symbols.is_some() => return None,
        None => files::sibling(&program.path, "sym").unwrap_or(program.path.with_extension("sym")),
    };
    let why = match path.is_file().then(|| program.use_symbols(&path, chosen.is_some())) {
        Some(Ok(())) => return None,
        Some(Err(why)) => Some(why.to_string()),
        None => None,
    };
    program.symbols = None;
    Some((path.to_string_lossy().into_owned(), why))
}

impl HsxTarget {
    /// Loads a task, in place of another if one is given, and gives its pid and any warnings.
    fn load_task(
        &mut self,
        spec: ProgramSpec,
        replaced: Option<(Pid, bool)>,
    ) -> Result<(Pid, Vec<String>)> {
        let path = std::path::absolute(&spec.path)
            .map_err(|why| load_failed(format!("'{}': {why}", spec.path.display())))?;
        require_plain_file(&path)?;
        let mut program = Program::load(&path).map_err(load_failed)?;
        let trouble = read_symbols(&mut program, spec.symbols.as_deref());

        self.come_back();
        self.catch_up();
        let last_words = replaced.map(|(pid, _)| self.last_words(pid)).transpose()?;
        let loaded = run::load(&mut self.executive, &mut program, replaced);
        let (pid, mut warnings) =
            loaded.map_err(|why| load_failed(format!("{}: {why}", path.display())))?;
        let is_traced = match last_words {
            Some(last) if last.0 == pid => {
                self.dismiss(pid).is_some_and(|earlier| earlier.probes.is_traced())
            }
            last => {
                last.into_iter().for_each(|last| self.announce_kill(last));
                false
            }
        };
        let spec = ProgramSpec { path: program.path.clone(), ..spec };
        let refusal = trouble.as_ref().and_then(|(_, why)| why.as_ref());
        let told = warnings
            .iter()
            .cloned()
            .chain(refusal.map(|why| format!("{why}; going on without symbols")));
        let mut debugged = Debugged::new(
            self.executive.moment().inputs,
            self.index(pid, program, told.collect()),
            spec,
        );
        warnings.extend(trouble.as_ref().map(|(path, why)| match why {
            Some(why) => format!("symbols_failed:{why}"),
            None => format!("symbols_missing:{path}"),
        }));
        debugged.shared.symbol_trouble = trouble;
        debugged.probes.set_traced(is_traced);
        self.debugged.insert(pid, debugged);
        self.generation += 1;
        self.announce_state(pid, None, "loaded", None);
        self.forward_effects();
        Ok((pid, warnings))
    }

    /// For a debugger, which finds the task stopped at its entry.
    pub(in crate::target) fn load_stopped(
        &mut self,
        spec: ProgramSpec,
        replaced: Option<Pid>,
    ) -> Result<Pid> {
        let (pid, _) = self.load_task(spec, replaced.map(|pid| (pid, true)))?;
        self.apply(Input::SetPaused { pid, paused: true })?;
        self.announce_state(pid, Some(State::Running), "user_pause", None);
        Ok(pid)
    }

    /// Each task that starts afresh has a resume and a stop of its own.
    pub(in crate::target) fn restart_shared(&mut self, pids: &[Pid]) -> Result<()> {
        if pids.is_empty() {
            return Err(load_failed("no task is attached, so there is none to restart"));
        }
        pids.iter().try_for_each(|&pid| self.require_stopped(pid))?;
        pids.iter().try_for_each(|&pid| self.start_afresh(pid))
    }

    /// The same for tasks that may be running, and for all of them or none.
    pub(in crate::target) fn reload_shared(&mut self, pids: &[Pid]) -> Result<()> {
        for &pid in pids {
            let path = &self.task(pid)?.1.spec.path;
            require_plain_file(path)?;
            Program::load(path).map_err(load_failed)?;
        }
        self.come_back();
        self.end_steps(|_, order| order.pid.is_some_and(|pid| pids.contains(&pid)));
        pids.iter().try_for_each(|&pid| self.start_afresh(pid))
    }

    /// The stop at the entry ends the resume that is under way, or else one of its own.
    fn start_afresh(&mut self, pid: Pid) -> Result<()> {
        let (task, debugged) = self.task(pid)?;
        let is_stopped = self.is_stopped(task);
        self.load_stopped(debugged.spec.clone(), Some(pid))?;
        self.events.extend(is_stopped.then_some((Some(pid), EventKind::Resumed)));
        self.announce_stop(pid, StopReason::Entry);
        Ok(())
    }

    pub(super) fn symbol_status(&self, debugged: &Debugged, pid: Pid) -> SymbolStatus {
        let info = &debugged.info;
        if info.symbols.is_none() {
            let (path, error) = debugged.shared.symbol_trouble.clone().unzip();
            return SymbolStatus { pid, loaded: false, path, count: None, error: error.flatten() };
        }
        let path = info.symbols_path.as_ref().unwrap_or(&info.path).to_string_lossy().into_owned();
        SymbolStatus {
            pid,
            loaded: true,
            path: Some(path),
            count: Some(info.functions.len() + info.globals.len()),
            error: None,
        }
    }

    fn describe_image(&self, pid: Pid, warnings: Vec<String>) -> Result<Image> {
        let (task, debugged) = self.task(pid)?;
        let (image, header) = (&task.image, &debugged.info.header);
        let bound = |declared: &MailboxDecl| {
            let address = Address::parse(&declared.target, declared.owner_pid.unwrap_or(pid))?;
            self.executive.mailboxes().find(&address)
        };
        let mailbox = |declared: &MailboxDecl| DeclaredMailbox {
            target: declared.target.clone(),
            capacity: Some(declared.capacity).filter(|&capacity| capacity != 0),
            mode_mask: declared.mode,
            owner_pid: declared.owner_pid,
            bindings: declared
                .as_written
                .get("bindings")
                .and_then(Value::as_array)
                .cloned()
                .unwrap_or_default(),
            descriptor: bound(declared).map(|mailbox| mailbox.id),
        };
        let creation = |declared: &MailboxDecl| MailboxCreation {
            target: declared.target.clone(),
            status: if bound(declared).is_some() { "ok" } else { "error" }.into(),
            descriptor: bound(declared).map(|mailbox| mailbox.id),
            capacity: bound(declared).map(|mailbox| mailbox.capacity),
            mode_mask: bound(declared).map(|mailbox| mailbox.mode),
            owner_pid: bound(declared).and_then(|mailbox| mailbox.address.owner),
        };
        let mut metadata = ImageMetadata {
            sections: Vec::new(),
            values: image.metadata.values.iter().map(declared_value).collect(),
            commands: image.metadata.commands.iter().map(declared_command).collect(),
            mailboxes: image.metadata.mailboxes.iter().map(mailbox).collect(),
        };
        // Sections of one type hold that type's entries in turn.
        let mut entries =
            [json!(metadata.values), json!(metadata.commands), json!(metadata.mailboxes)].map(
                |list| if let Value::Array(list) = list { list } else { Vec::new() }.into_iter(),
            );
        for &[r#type, offset, size, entry_count] in &header.sections {
            let of_type = entries.get_mut((r#type as usize).wrapping_sub(1)).into_iter().flatten();
            metadata.sections.push(Section {
                r#type,
                offset,
                size,
                entry_count,
                entries: of_type.take(entry_count as usize).collect(),
            });
        }
        Ok(Image {
            pid,
            entry: image.entry,
            code_len: image.code.len(),
            ro_len: image.data.len(),
            bss: image.bss_size,
            version: image.format as u16,
            flags: header.flags,
            req_caps: image.required_capabilities,
            app_name: task.name.clone(),
            app_name_base: base_name(task).to_owned(),
            allow_multiple_instances: !image.single_instance,
            manifest_present: header.flags & FLAG_MANIFEST != 0,
            meta_count: header.sections.len(),
            metadata,
            mailbox_creation: image.metadata.mailboxes.iter().map(creation).collect(),
            symbols: self.symbol_status(debugged, pid),
            warnings: (!warnings.is_empty()).then_some(warnings),
        })
    }
}

fn declared_value(declared: &ValueDecl) -> DeclaredValue {
    let ValueDecl {
        oid,
        flags,
        auth,
        name,
        unit,
        group_name,
        init,
        epsilon,
        min,
        max,
        persist_key,
    } = declared.clone();
    let [group_id, value_id] = oid.to_be_bytes();
    DeclaredValue {
        oid,
        group_id,
        value_id,
        flags,
        auth_level: auth,
        name,
        group_name,
        unit,
        init_value: real(init),
        init_raw: init,
        epsilon: real(epsilon),
        epsilon_raw: epsilon,
        min: real(min),
        min_raw: min,
        max: real(max),
        max_raw: max,
        persist_key,
    }
}

fn declared_command(declared: &CommandDecl) -> DeclaredCommand {
    let CommandDecl {
        oid,
        flags,
        auth: auth_level,
        name,
        help,
        group_name,
        handler: handler_offset,
        ..
    } = declared.clone();
    let [group_id, cmd_id] = oid.to_be_bytes();
    DeclaredCommand {
        oid,
        group_id,
        cmd_id,
        flags,
        auth_level,
        handler_offset,
        name,
        group_name,
        help,
        reserved: 0,
    }
}

impl Serve<Load> for HsxTarget {
    fn serve(&mut self, Load { path, symbols }: Load) -> Result<LoadReply> {
        let spec = ProgramSpec {
            path: path.into(),
            symbols: symbols.filter(|path| !path.is_empty()).map(PathBuf::from),
        };
        let (pid, warnings) = self.load_task(spec, None)?;
        Ok(LoadReply { image: self.describe_image(pid, warnings)? })
    }
}

impl Serve<Reload> for HsxTarget {
    fn serve(&mut self, Reload { pid: old_pid }: Reload) -> Result<ReloadReply> {
        let (new_pid, warnings) =
            self.load_task(self.task(old_pid)?.1.spec.clone(), Some((old_pid, false)))?;
        let (image, v1::TaskReply { task }) =
            (self.describe_image(new_pid, warnings)?, self.task_reply(new_pid)?);
        Ok(ReloadReply {
            reload: Reloaded { old_pid, new_pid, program: task.program.clone(), image, task },
        })
    }
}

impl Serve<SymbolInfo> for HsxTarget {
    fn serve(&mut self, SymbolInfo { pid }: SymbolInfo) -> Result<SymbolStatusReply> {
        Ok(SymbolStatusReply { symbols: self.symbol_status(self.task(pid)?.1, pid) })
    }
}

impl Serve<LoadSymbols> for HsxTarget {
    fn serve(&mut self, LoadSymbols { pid, path }: LoadSymbols) -> Result<SymbolStatusReply> {
        let mut program = self.task(pid)?.1.info.without_symbols();
        let trouble = read_symbols(&mut program, Some(path.as_ref()));
        let spec =
            ProgramSpec { path: program.path.clone(), symbols: program.symbols_path.clone() };
        self.replace_symbols(pid, program, Some(spec));
        self.shared_task(pid).symbol_trouble = trouble;
        self.serve(SymbolInfo { pid })
    }
}
