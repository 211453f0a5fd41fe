//! The conformance suite: the same scenarios, on real programs, for every target and transport.
//!
//! A target brings its own versions of the programs in `programs/`, which mark the same places with
//! comments such as `<loop>`. A transport brings a way to start a program.

mod editing;
mod essentials;
mod history;
mod manual;
mod naming;
mod optional;
mod setups;
#[path = "../support/mod.rs"]
mod support;

use setups::{Setup, Subject, Wire};
use support::debuggee;

macro_rules! scenarios {
    ($setup:expr; $($module:ident: [$($scenario:ident),* $(,)?]),* $(,)?) => {
        $($(#[test]
        fn $scenario() {
            crate::$module::$scenario($setup);
        })*)*
    };
}

macro_rules! setups {
    ($($name:ident: $subject:ident over $wire:ident,)*) => {
        $(mod $name {
            scenarios! {
                crate::Setup { subject: crate::Subject::$subject, wire: crate::Wire::$wire };
                essentials: [
                    a_program_starts_stopped_and_runs_to_its_exit,
                    a_line_breakpoint_stops_once_per_pass,
                    a_breakpoint_moves_to_the_next_line_with_code,
                    a_function_breakpoint_sees_its_parameters,
                    conditions_and_hit_filters_choose_the_pass,
                    temporary_and_disabled_breakpoints_let_later_passes_go,
                    log_messages_keep_their_order_with_output,
                    a_refused_breakpoint_changes_nothing,
                    steps_go_into_over_and_out,
                    steps_stay_in_their_frame_through_recursion,
                    a_breakpoint_ends_a_step,
                    until_leaves_a_loop,
                    each_frame_has_its_own_locals,
                    children_come_in_pages,
                    an_assignment_changes_the_outcome,
                    handles_expire_and_are_never_reused,
                    source_and_symbols_are_served,
                    a_failure_keeps_its_frames,
                    a_pause_gives_exactly_one_stop,
                    an_unread_client_slows_the_program_and_loses_nothing,
                    termination_ends_the_resume,
                    a_cache_follows_steps_and_writes,
                ],
                editing: [
                    a_frame_restarts_and_returns_or_that_is_refused,
                    a_jump_skips_lines_or_is_refused,
                    a_reload_brings_new_code_or_is_refused,
                    a_save_brings_a_reload_or_watching_is_refused,
                ],
                history: [
                    steps_go_back_or_are_refused,
                    breakpoints_and_watchpoints_work_backwards,
                    an_edit_in_the_past_starts_a_new_future,
                    a_value_has_a_history,
                    a_profile_knows_what_ran,
                ],
                naming: [
                    an_accessor_leads_back_to_its_variable,
                    looking_calls_nothing,
                    sources_and_their_lines_with_code_are_listed,
                ],
                optional: [
                    only_proven_capabilities_are_advertised,
                    the_machine_part_works_or_is_refused,
                    the_watches_part_works_or_is_refused,
                    the_executive_part_works_or_is_refused,
                    the_loader_part_works_or_is_refused,
                    the_errors_part_works_or_is_refused,
                    the_input_part_works_or_is_refused,
                    the_node_part_works_or_is_refused,
                ],
            }
        })*
    };
}

setups! {
    hsx_in_process: Hsx over InProcess,
    hsx_over_tcp: Hsx over Tcp,
    hsx_in_a_split_vm: Hsx over SplitVm,
    hsx_through_a_relay: Hsx over Relay,
    hsx_through_nats: Hsx over Nats,
    standalone_hsx_in_process: StandaloneHsx over InProcess,
    lua_script: LuaScript over InProcess,
    recorded_lua_script: RecordedLua over InProcess,
    embedded_lua_in_process: EmbeddedLua over InProcess,
    embedded_lua_over_tcp: EmbeddedLua over Tcp,
    embedded_lua_through_a_relay: EmbeddedLua over Relay,
    python_script: Python over InProcess,
}
