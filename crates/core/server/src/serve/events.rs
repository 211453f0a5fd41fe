//! Subscribing, acking and polling.

use hsx_protocol::v1::*;
use hsx_protocol::wire::feature;
use hsx_protocol::{ErrorCode, Result};

use crate::feed::Feed;
use crate::filter::Filter;
use crate::history::{KEPT_EVENTS, seq_evicted};
use crate::service::{Call, Service};
use crate::sessions::{Tasks, session_required};

const RETENTION_MS: u64 = 5000;

impl Call<'_, '_> {
    fn filter(&self, filters: &Filters) -> Result<Filter> {
        Filter::new(filters, self.session().is_ok_and(|session| session.has(feature::DEBUG)))
    }

    fn feed(&mut self) -> Result<&mut Feed> {
        self.session_mut()?.feed.as_mut().ok_or_else(session_required)
    }
}

impl Serve<Subscribe> for Call<'_, '_> {
    fn serve(&mut self, Subscribe { filters, overflow }: Subscribe) -> Result<SubscribeReply> {
        let filters = filters.unwrap_or_default();
        let (filter, since_seq, here) =
            (self.filter(&filters)?, filters.since_seq, self.connection);
        overflow.map(|_| self.require_feature(feature::PACING)).transpose()?;
        let Service { sessions, history, connections, .. } = &mut *self.service;
        let streams_here = |other: &crate::sessions::Session| {
            other.feed.as_ref().is_some_and(|feed| feed.stream == Some(here))
        };
        if sessions.iter().any(|other| Some(other.number) != self.session && streams_here(other)) {
            return Err(
                ErrorCode::Refused.because("this connection is the stream of another session")
            );
        }
        sessions.note_subscriber(self.session);
        let session = sessions.get_mut(self.session)?;
        let old_stream = session.feed.as_ref().and_then(|feed| feed.stream);
        let resumes = |feed: &mut Feed| {
            feed.overflow == overflow
                && feed.filter == filter
                && since_seq.is_some_and(|seq| feed.rewind(seq))
        };
        let mut feed = match session.feed.take_if(resumes) {
            Some(feed) => feed,
            None => {
                let missed = since_seq
                    .map(|_| history.since(since_seq, &filter, &session.tasks))
                    .transpose()?;
                let start = since_seq.unwrap_or(u64::MAX).min(history.last_seq);
                let mut feed = Feed::new(filter, overflow, session.max_events, start);
                feed.replay(missed.unwrap_or_default(), &session.tasks);
                feed
            }
        };
        feed.stream = Some(here);
        connections.get_mut(&here).into_iter().for_each(|stream| stream.is_stream = true);
        old_stream
            .filter(|&old| old != here)
            .and_then(|old| connections.get_mut(&old))
            .into_iter()
            .for_each(|old| old.close_soon());
        let events = Subscribed {
            token: feed.token.clone(),
            max: session.max_events,
            cursor: history.last_seq,
            retention_ms: RETENTION_MS,
            backlog: feed.backlog(),
            since_seq,
            overflow,
        };
        session.feed = Some(feed);
        Ok(SubscribeReply { events })
    }
}

impl Serve<Refilter> for Call<'_, '_> {
    fn serve(&mut self, Refilter { filters }: Refilter) -> Result<Done> {
        self.require_feature(feature::PACING)?;
        self.feed()?.filter = self.filter(&filters)?;
        Ok(Done {})
    }
}

impl Serve<Acknowledge> for Call<'_, '_> {
    fn serve(&mut self, Acknowledge { seq }: Acknowledge) -> Result<AcknowledgeReply> {
        let newest = self.service.history.last_seq;
        let feed = self.feed()?;
        feed.acknowledge(seq.min(newest));
        Ok(AcknowledgeReply {
            events: Acknowledged { backlog: feed.backlog(), last_ack: feed.last_ack },
        })
    }
}

impl Serve<Unsubscribe> for Call<'_, '_> {
    fn serve(&mut self, _: Unsubscribe) -> Result<UnsubscribeReply> {
        Ok(UnsubscribeReply { unsubscribed: self.service.end_feed(self.session()?.number) })
    }
}

impl Serve<Poll> for Call<'_, '_> {
    fn serve(&mut self, Poll { since_seq, filters, limit, newest }: Poll) -> Result<PollReply> {
        let filters = filters.unwrap_or_default();
        let (filter, no_tasks) = (self.filter(&filters)?, Tasks::default());
        let Service { sessions, history, .. } = &mut *self.service;
        let mut session = sessions.get_mut(self.session).ok();
        // After `seq_evicted`, a session's next poll starts afresh.
        let kept =
            session.as_mut().and_then(|session| session.poll_cursor.take_if(|_| newest.is_none()));
        let since = since_seq.or(filters.since_seq).or(kept).filter(|_| newest.is_none());
        // It is from before the executive was started again.
        if since.is_some_and(|seq| seq > history.last_seq) {
            return Err(seq_evicted());
        }
        let mut found = history.since(
            since,
            &filter,
            session.as_ref().map_or(&no_tasks, |session| &session.tasks),
        )?;
        found.drain(
            ..found
                .len()
                .saturating_sub(newest.map_or(usize::MAX, |newest| newest.min(KEPT_EVENTS))),
        );
        let limit = newest.or(limit).unwrap_or(256).clamp(1, KEPT_EVENTS);
        let events: Vec<_> = found.iter().take(limit).map(|logged| logged.event.clone()).collect();
        let more = found.len() > limit;
        let cursor = events.last().filter(|_| more).map_or(history.last_seq, |last| last.seq);
        session
            .into_iter()
            .filter(|_| newest.is_none())
            .for_each(|session| session.poll_cursor = Some(cursor));
        Ok(PollReply { events, cursor, more })
    }
}
