//! What can be done to a value, in whichever panel it is.

use hsxdbg::{BreakpointSpec, DataAccess, Trigger};

use crate::actions::Action;
use crate::desk::Job;
use crate::effect::{Effect, Outcome, Question};
use crate::world::{World, format};

/// `value` is what an edit starts from.
pub fn act(action: Action, expression: String, value: &str, world: &World) -> Option<Effect> {
    let (format, suffix) = (format(world.is_hex), if world.is_hex { "/x" } else { "" });
    let watch = |expression, on, action| {
        let mut spec = BreakpointSpec::new(Trigger::Data { expression, on, format });
        spec.action = action;
        Job::request(move |session, client| {
            spec.pid = Some(session.pid()?);
            let added = client.add_breakpoint(spec, Some(session.frame()?.handle))?;
            Ok(Outcome::Report(hsx_cli::report_breakpoint(&added)))
        })
    };
    Some(match action {
        Action::Edit => {
            let label = format!("Set {expression} to");
            let assign = move |value: String| {
                Job::request(move |session, client| {
                    let stored =
                        client.assign(session.frame()?.handle, &expression, &value, format)?;
                    Ok(Outcome::saying(format!("{expression} = {}", stored.value)))
                })
            };
            Question::new(label, assign).starting_as(value).completing_as("print").into()
        }
        Action::Watch => watch(expression, DataAccess::Change, hsxdbg::Action::Report).into(),
        Action::Watchpoint => watch(expression, DataAccess::Write, hsxdbg::Action::Stop).into(),
        // These take all the rest of the line as their expression.
        Action::History if world.allows(action) => {
            Job::typed(format!("history{suffix} {expression}")).into()
        }
        Action::LastWrite if world.allows(action) => {
            Job::motion(format!("last{suffix} {expression}")).into()
        }
        _ => return None,
    })
}
