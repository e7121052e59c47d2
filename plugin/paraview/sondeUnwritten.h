// The files that a script has asked for and not got. ParaView's writers raise no exception, so with
// SONDE_FAIL_IF_UNWRITTEN=1 these turn the process's exit status 0 into 1.
#ifndef sondeUnwritten_h
#define sondeUnwritten_h

class vtkAlgorithm;
class vtkSondeStage;

namespace sonde {

// For the plugin's loading.
void ReportUnwrittenAtExit();
// For a writer that has failed on all ranks.
void NoteUnwritten(const char* path);
// If the stage has failed, what ParaView's own writers behind it write is empty, and so unwritten.
void WatchWritersBehind(vtkSondeStage* stage);

} // namespace sonde

#endif
