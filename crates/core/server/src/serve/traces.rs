//! Traces in the store.

use hsx_protocol::Result;
use hsx_protocol::v1::*;

use crate::service::Call;

impl Serve<SaveTrace> for Call<'_, '_> {
    fn serve(&mut self, SaveTrace { pid, name }: SaveTrace) -> Result<SavedTraceReply> {
        let trace = self.node()?.serve(ExportTrace { pid, limit: None })?.trace;
        let program = self.node()?.serve(ListRegions { pid })?.memory.program;
        Ok(SavedTraceReply { saved: self.store()?.save_trace(&name, &program, &trace)? })
    }
}

impl Serve<LoadTrace> for Call<'_, '_> {
    fn serve(&mut self, LoadTrace { name }: LoadTrace) -> Result<TraceReply> {
        Ok(TraceReply { trace: self.store()?.trace(&name)? })
    }
}

impl Serve<ListSavedTraces> for Call<'_, '_> {
    fn serve(&mut self, _: ListSavedTraces) -> Result<SavedTraceList> {
        Ok(SavedTraceList { saved: self.store()?.saved_traces()? })
    }
}

impl Serve<DeleteSavedTrace> for Call<'_, '_> {
    fn serve(&mut self, DeleteSavedTrace { name }: DeleteSavedTrace) -> Result<Done> {
        self.store()?.delete_trace(&name).map(|()| Done {})
    }
}
