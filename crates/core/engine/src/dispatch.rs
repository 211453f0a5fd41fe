//! From a request to the target's method, and from the target's names to handles.

use hsx_protocol::*;

use crate::changes::Subject;
use crate::parts::{capabilities, require};
use crate::{Caller, Engine, FrameRef, Target, TargetVariable, TimelinePart};

impl Engine {
    /// It checks no lock: whoever calls it has decided that the caller may ask this.
    pub fn answer(
        &mut self,
        target: &mut dyn Target,
        caller: Caller,
        request: Request,
    ) -> Result<Reply> {
        let subject = self.subject_of(&request);
        let reply = self.dispatch(target, caller, request)?;
        if let Some(subject) = subject {
            self.changes.note_read(subject, target, &self.breakpoints);
        }
        Ok(reply)
    }

    /// What a request reads that a client may keep a copy of.
    fn subject_of(&self, request: &Request) -> Option<Subject> {
        Some(match *request {
            Request::Frames { pid, .. } | Request::ReadMemory { pid, .. } => {
                (Part::Task, Some(pid))
            }
            Request::Registers { frame } => (Part::Task, Some(self.task_of(frame).ok()?)),
            Request::Breakpoints => (Part::Breakpoints, None),
            Request::Mailboxes => (Part::Mailboxes, None),
            _ => return None,
        })
    }

    fn dispatch(
        &mut self,
        target: &mut dyn Target,
        caller: Caller,
        request: Request,
    ) -> Result<Reply> {
        Ok(match request {
            Request::Capabilities => capabilities(target).into(),
            Request::Tasks => target.tasks().into(),
            Request::Resume { pid, motion, alone } => {
                match motion.with_frame(|handle| self.frame_of(pid, handle))? {
                    Motion::Travel(travel) => {
                        require::timeline(target)?.travel(pid, travel, caller.tasks)?.into()
                    }
                    Motion::Edit(edit) => edit_frames(target, pid, edit)?.into(),
                    motion => target.resume(pid, motion, alone)?.into(),
                }
            }
            Request::Pause { pid } => target.pause(pid)?.into(),
            Request::Terminate { pid } => {
                target.terminate(pid)?;
                self.breakpoints.update_places(target, pid);
                ().into()
            }

            Request::Breakpoints => self.breakpoints.list(target, caller).into(),
            Request::AddBreakpoint { spec, frame } => {
                let frame = frame.map(|handle| self.handles.frame(handle)).transpose()?;
                let added = self.breakpoints.add(target, caller, spec, frame)?;
                self.keep(target, caller, &added)
                    .inspect_err(|_| self.breakpoints.retire(added.id))?;
                added.into()
            }
            Request::ChangeBreakpoint { breakpoint, spec } => {
                let changed = self.breakpoints.change(target, breakpoint, spec)?;
                self.keep(target, caller, &changed)?;
                changed.into()
            }
            Request::RemoveBreakpoint { breakpoint } => {
                self.stop_keeping(breakpoint)?;
                self.breakpoints.remove(target, breakpoint)?.into()
            }

            Request::Frames { pid, page } => self.backtrace(target, pid, page)?.into(),
            Request::Scopes { frame } => {
                let frame = self.handles.frame(frame)?;
                self.share_all(frame.pid, target.scopes(frame)?).into()
            }
            Request::Variables { parent, page, format } => {
                let (pid, key) = self.handles.children(parent)?;
                self.share_all(pid, target.variables(key, page, format)?).into()
            }
            Request::Evaluate { frame, expression, format } => {
                let frame = self.handles.frame(frame)?;
                self.share(frame.pid, target.evaluate(frame, &expression, format)?).into()
            }
            Request::Look { frame, expression, format } => {
                let frame = self.handles.frame(frame)?;
                self.share(frame.pid, target.look(frame, &expression, format)?).into()
            }
            Request::Assign { frame, target: name, value, format } => {
                let frame = self.handles.frame(frame)?;
                self.share(frame.pid, target.assign(frame, &name, &value, format)?).into()
            }
            Request::Locate { pid, location } => target.locate(pid, &location)?.into(),
            Request::Source { pid, file, page } => target.source(pid, &file, page)?.into(),
            Request::Sources { pid } => target.sources(pid)?.into(),
            Request::CodeLines { pid, file } => target.code_lines(pid, &file)?.into(),
            Request::Symbols { pid, prefix } => target.symbols(pid, &prefix)?.into(),

            Request::Input { pid, data, close } => {
                require::input(target)?.feed(pid, data.0, close)?.into()
            }

            Request::Registers { frame } => {
                require::machine(target)?.registers(self.handles.frame(frame)?)?.into()
            }
            Request::Regions { pid } => require::machine(target)?.regions(pid)?.into(),
            Request::ReadMemory { pid, address, length } => {
                Bytes(require::machine(target)?.read_memory(pid, address, length)?).into()
            }
            Request::WriteMemory { pid, address, data } => {
                require::machine(target)?.write_memory(pid, address, data.0)?.into()
            }
            Request::Examine { pid, address, count, width, format } => {
                require::machine(target)?.examine(pid, address, count, width, format)?.into()
            }
            Request::Disassemble { pid, address, before, count } => {
                require::machine(target)?.disassemble(pid, address, before, count)?.into()
            }
            Request::SetTrace { pid, enabled } => {
                require::machine(target)?.set_trace(pid, enabled)?.into()
            }
            Request::TraceRecords { pid, limit } => {
                require::machine(target)?.trace_records(pid, limit)?.into()
            }

            Request::Mailboxes => require::executive(target)?.mailboxes().into(),
            Request::Send { pid, target: mailbox, data } => {
                require::executive(target)?.send(pid, mailbox, data.0)?.into()
            }
            Request::Values => require::executive(target)?.values().into(),
            Request::SetValue { oid, value } => {
                require::executive(target)?.set_value(oid, value)?.into()
            }
            Request::Commands => require::executive(target)?.commands().into(),
            Request::CallCommand { oid } => require::executive(target)?.call_command(oid)?.into(),
            Request::Schedule { pid, priority, quantum } => {
                require::executive(target)?.schedule(pid, priority, quantum)?.into()
            }

            Request::Timeline => require::timeline(target)?.state().into(),
            Request::SetBookmark { name, pid } => {
                require::timeline(target)?.set_bookmark(name, pid)?.into()
            }
            Request::RemoveBookmark { name } => {
                require::timeline(target)?.remove_bookmark(&name)?.into()
            }
            Request::ValueHistory { frame, expression, format, limit } => {
                machines_timeline(target, "keeps no history of values")?
                    .value_history(self.handles.frame(frame)?, &expression, format, limit)?
                    .into()
            }
            Request::Recording => {
                machines_timeline(target, "cannot be saved as a recording")?.recording()?.into()
            }
            Request::Work { job, settle } => require::timeline(target)?.work(job, settle)?.into(),
            Request::StartProfile { pid, coverage } => {
                require::profiler(target)?.start_profile(pid, coverage)?.into()
            }
            Request::StopProfile { pid, forget } => {
                require::profiler(target)?.stop_profile(pid, forget)?.into()
            }
            Request::Profile { pid, spans } => {
                require::profiler(target)?.profile(pid, spans)?.into()
            }

            Request::Load { path } => {
                let task = require::loader(target)?.load(&path)?;
                self.code_changed(target, Some(task.pid));
                self.recall(target, caller);
                task.into()
            }
            Request::LoadSymbols { pid, path } => {
                require::loader(target)?.load_symbols(pid, &path)?;
                self.symbols_changed(target, pid);
                ().into()
            }
            Request::Restart => {
                let lines = self.note_lines(target, caller);
                let outcome = require::loader(target)?.restart(caller.tasks);
                self.follow_lines(target, lines);
                // Of several tasks, some may have started afresh before one failed to.
                match caller.tasks {
                    Some(tasks) => {
                        tasks.iter().for_each(|&pid| self.code_changed(target, Some(pid)))
                    }
                    None if outcome.is_ok() => self.code_changed(target, None),
                    None => {}
                }
                outcome.map(|()| self.breakpoints.reset_hits(caller))?.into()
            }
            Request::Reload { file } => self.reload(target, caller, file.as_deref())?.into(),
            Request::WatchSources { enabled } => {
                self.watch_sources(target, caller, enabled)?.into()
            }
            Request::Remember => {
                self.start_remembering(target, caller)?;
                self.breakpoints.list(target, caller).into()
            }
        })
    }

    fn frame_of(&self, pid: Pid, handle: Handle) -> Result<FrameRef> {
        let foreign =
            || ErrorCode::InvalidArgument.because(format!("that frame is not task {pid}'s"));
        Some(self.handles.frame(handle)?).filter(|frame| frame.pid == pid).ok_or_else(foreign)
    }

    fn backtrace(&mut self, target: &mut dyn Target, pid: Pid, page: Page) -> Result<Backtrace> {
        let (places, total) = target.frames(pid, page)?;
        let frame = |(index, place)| Frame {
            handle: self.handles.for_frame(FrameRef { pid, index }),
            index,
            place,
        };
        Ok(Backtrace { frames: page.within(total).zip(places).map(frame).collect(), total })
    }

    fn share(&mut self, pid: Pid, variable: TargetVariable) -> Variable {
        variable.with_handle(|key| self.handles.for_children(pid, key))
    }

    fn share_all(&mut self, pid: Pid, variables: Vec<TargetVariable>) -> Vec<Variable> {
        variables.into_iter().map(|variable| self.share(pid, variable)).collect()
    }
}

/// For what takes a machine too. Without one, advice on how to get a history would lead nowhere.
fn machines_timeline<'a>(
    target: &'a mut dyn Target,
    lack: &str,
) -> Result<&'a mut dyn TimelinePart> {
    if target.machine().is_none() && target.timeline().is_none() {
        return Err(ErrorCode::Unsupported
            .because(format!("this kind of program {lack}; that is only for HSX")));
    }
    require::timeline(target)
}

fn edit_frames(target: &mut dyn Target, pid: Pid, edit: FrameEdit<FrameRef>) -> Result<()> {
    match edit {
        FrameEdit::Restart(frame) => require::frame_editor(target)?.restart_frame(frame),
        FrameEdit::Return { frame, values } => {
            require::frame_editor(target)?.force_return(frame, values.trim())
        }
        FrameEdit::Jump(location) => require::jumper(target)?.jump(pid, &location),
    }
}
