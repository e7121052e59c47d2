// What a stage tells the ParaView plugin and the in-situ adaptor, as VTK events.
#ifndef sondeEvents_h
#define sondeEvents_h

#include <vtkCommand.h>

namespace sonde {

enum Event : unsigned long {
  // On a stage: it or an algorithm after it is about to be updated, or it has just failed.
  ReachedEvent = vtkCommand::UserEvent + 27182,
  // On the controller, with an int that names the call: this rank is about to make a collective
  // call. An observer that knows of a rank which will not come aborts the event.
  MeetingEvent,
  // On one of ParaView's algorithms: a stage before it has failed.
  UpstreamFailureEvent
};

} // namespace sonde

#endif
