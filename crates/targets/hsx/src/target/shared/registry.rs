//! Published values and commands. What goes wrong with one is a status inside an ok reply.

use hsx_image::half;
use hsx_image::metadata::{Oid, command_flags};
use hsx_protocol::v1::*;
use hsx_protocol::{EventKind, Pid, Result};
use hsx_runtime::registry::{self, Failure, MAX_ENTRIES, MAX_STRING_BYTES, Usage};
use hsx_runtime::{Answer, Input, Refusal};

use super::HsxTarget;

pub(super) const FAILED: u32 = 7;
const WARNING_PERCENT: f64 = 80.0;

/// A half's number, if JSON can hold it.
pub(super) fn real(bits: u16) -> Option<f64> {
    Some(half::to_f64(bits)).filter(|number| number.is_finite())
}

fn oid_of(number: u32) -> std::result::Result<Oid, Failure> {
    Oid::try_from(number).map_err(|_| Failure::Missing)
}

fn status_of(refusal: &Refusal) -> u32 {
    match refusal {
        Refusal::Registry(failure) => failure.status(),
        Refusal::OutOfRange(..) => Failure::Invalid.status(),
        _ => FAILED,
    }
}

/// The filters that both lists have.
struct Wanted(Option<Pid>, Option<u32>, Option<u32>, Option<String>);

impl Wanted {
    fn admits(&self, owner: Pid, oid: Oid, name: &Option<String>) -> bool {
        let Self(pid, group, wanted_oid, wanted_name) = self;
        pid.is_none_or(|pid| pid == owner)
            && group.is_none_or(|group| group == u32::from(oid >> 8))
            && wanted_oid.is_none_or(|wanted| wanted == u32::from(oid))
            && wanted_name.as_ref().is_none_or(|wanted| {
                name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
            })
    }
}

fn value_entry(value: &registry::Value) -> ValueEntry {
    let declared = &value.declared;
    let [group_id, value_id] = declared.oid.to_be_bytes();
    let has_unit = declared.unit.is_some() || declared.epsilon != 0 || value.rate_ms != 0;
    let (epsilon, range) =
        (has_unit.then_some(declared.epsilon), value.range().map(|_| (declared.min, declared.max)));
    let (min, max) = range.unzip();
    ValueEntry {
        oid: declared.oid,
        group_id,
        value_id,
        flags: declared.flags,
        auth_level: declared.auth,
        owner_pid: value.owner,
        last_value: real(value.bits),
        last_f16: value.bits,
        persist_key: declared.persist_key,
        persist_debounce_ms: value.debounce_ms,
        name: declared.name.clone(),
        group_name: declared.group_name.clone(),
        unit: declared.unit.clone(),
        epsilon: epsilon.and_then(real),
        epsilon_f16: epsilon,
        rate_ms: has_unit.then_some(value.rate_ms),
        min: min.and_then(real),
        max: max.and_then(real),
        min_f16: min,
        max_f16: max,
    }
}

fn command_entry(command: &registry::Command) -> CommandEntry {
    let declared = command.declared.clone();
    let [group_id, cmd_id] = declared.oid.to_be_bytes();
    CommandEntry {
        oid: declared.oid,
        group_id,
        cmd_id,
        flags: declared.flags,
        auth_level: declared.auth,
        owner_pid: command.owner,
        handler_ref: command.handler.unwrap_or(0),
        name: declared.name,
        group_name: declared.group_name,
        help: declared.help,
    }
}

impl HsxTarget {
    /// Gives the bits, and who has read them.
    fn read_value(
        &self,
        oid: u32,
        caller: Option<Pid>,
    ) -> std::result::Result<(u16, Pid), Refusal> {
        let value = self.executive.registry().value(oid_of(oid)?)?;
        let caller = caller.unwrap_or(value.owner);
        Ok((value.get(caller)?, caller))
    }

    fn write_value(
        &mut self,
        oid: u32,
        caller: Option<Pid>,
        asked: f64,
    ) -> std::result::Result<(u16, Pid), Refusal> {
        let (_, caller_pid) = self.read_value(oid, caller)?;
        let told = self.events.len();
        self.try_write(Input::SetValue { oid: oid_of(oid)?, bits: half::from_f64(asked) })?;
        for (_, event) in &mut self.events[told..] {
            if let EventKind::ValueChanged(change) = event {
                (change.caller_pid, change.new_value) = (caller_pid, Some(asked));
            }
        }
        self.read_value(oid, caller)
    }

    fn call(
        &mut self,
        oid: u32,
        caller: Option<Pid>,
        is_async: bool,
    ) -> std::result::Result<Answer, Refusal> {
        let command = self.executive.registry().command(oid_of(oid)?)?;
        if is_async && command.declared.flags & command_flags::ASYNC == 0 {
            return Err(Failure::NotAsync.into());
        }
        if caller.is_some_and(|caller| caller != command.owner) {
            return Err(Failure::NotPermitted.into());
        }
        self.try_write(Input::CallCommand(command.declared.oid))
    }

    fn stats(&self, count: fn(Usage) -> usize) -> (Option<EntryUsage>, StringUsage) {
        let (now, peak) = (self.executive.registry().usage(), self.executive.registry().peak());
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
        let (entries_pct, strings_pct) =
            (percent(count(now), MAX_ENTRIES), percent(now.string_bytes, MAX_STRING_BYTES));
        let entries = EntryUsage {
            count: count(now),
            capacity: MAX_ENTRIES,
            usage_pct: entries_pct,
            high_water: count(peak),
            high_water_pct: percent(count(peak), MAX_ENTRIES),
            warning: entries_pct >= WARNING_PERCENT,
        };
        let strings = StringUsage {
            used_bytes: now.string_bytes,
            total_bytes: MAX_STRING_BYTES,
            usage_pct: strings_pct,
            high_water_bytes: peak.string_bytes,
            high_water_pct: percent(peak.string_bytes, MAX_STRING_BYTES),
            warning: strings_pct >= WARNING_PERCENT,
        };
        (Some(entries), strings)
    }
}

fn value_reply(outcome: std::result::Result<(u16, Pid), Refusal>) -> Result<ValueReply> {
    let value = match outcome {
        Ok((bits, pid)) => ValueOutcome {
            status: 0,
            message: None,
            value: real(bits),
            f16: Some(bits),
            pid: Some(pid),
        },
        Err(refusal) => ValueOutcome {
            status: status_of(&refusal),
            message: Some(refusal.to_string()),
            ..Default::default()
        },
    };
    Ok(ValueReply { value })
}

impl Serve<ListValues> for HsxTarget {
    fn serve(&mut self, ListValues { pid, group, oid, name }: ListValues) -> Result<ValuesReply> {
        let (wanted, all) =
            (Wanted(pid, group, oid, name), self.executive.registry().values().iter());
        let values = all.filter(|it| wanted.admits(it.owner, it.declared.oid, &it.declared.name));
        Ok(ValuesReply { values: values.map(value_entry).collect() })
    }
}

impl Serve<ListCommands> for HsxTarget {
    fn serve(
        &mut self,
        ListCommands { pid, group, oid, name }: ListCommands,
    ) -> Result<CommandsReply> {
        let (wanted, all) =
            (Wanted(pid, group, oid, name), self.executive.registry().commands().iter());
        let commands = all.filter(|it| wanted.admits(it.owner, it.declared.oid, &it.declared.name));
        Ok(CommandsReply { commands: commands.map(command_entry).collect() })
    }
}

impl Serve<GetValue> for HsxTarget {
    fn serve(&mut self, GetValue { oid, pid }: GetValue) -> Result<ValueReply> {
        value_reply(self.read_value(oid, pid))
    }
}

impl Serve<SetValue> for HsxTarget {
    fn serve(&mut self, SetValue { oid, value, pid }: SetValue) -> Result<ValueReply> {
        value_reply(self.write_value(oid, pid, value))
    }
}

impl Serve<CallCommand> for HsxTarget {
    fn serve(&mut self, CallCommand { oid, pid, r#async }: CallCommand) -> Result<CallReply> {
        let owner = oid_of(oid)
            .and_then(|oid| self.executive.registry().command(oid))
            .map(|command| command.owner);
        let mut command =
            CallOutcome { pid: owner.ok().map(|owner| pid.unwrap_or(owner)), ..Default::default() };
        match self.call(oid, pid, r#async.unwrap_or(false)) {
            Ok(Answer::Called(result)) => command.result = result,
            Ok(_) => {}
            Err(refusal) => {
                (command.status, command.message) = (status_of(&refusal), Some(refusal.to_string()))
            }
        }
        Ok(CallReply { command })
    }
}

impl Serve<ValueStats> for HsxTarget {
    fn serve(&mut self, _: ValueStats) -> Result<StatsReply> {
        let (values, strings) = self.stats(|usage| usage.values);
        Ok(StatsReply { stats: Stats { values, commands: None, strings } })
    }
}

impl Serve<CommandStats> for HsxTarget {
    fn serve(&mut self, _: CommandStats) -> Result<StatsReply> {
        let (commands, strings) = self.stats(|usage| usage.commands);
        Ok(StatsReply { stats: Stats { values: None, commands, strings } })
    }
}
