// The files that a script has asked for and not got. ParaView's writers raise no exception, so with
// SONDE_FAIL_IF_UNWRITTEN=1 these turn the process's exit status 0 into 1.
#ifndef sondeUnwritten_h
#define sondeUnwritten_h

namespace sonde {

// For the plugin's loading.
void ReportUnwrittenAtExit();
// For a writer that has failed on all ranks.
void NoteUnwritten(const char* path);
// What ParaView's own writers write behind a failed stage is empty, and so counts as unwritten.
void WatchWritersBehindFailures();

} // namespace sonde

#endif
