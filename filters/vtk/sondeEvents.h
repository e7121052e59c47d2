// What a stage tells the ParaView plugin and the in-situ adaptor, as VTK events.
#ifndef sondeEvents_h
#define sondeEvents_h

#include <vtkCommand.h>

namespace sonde {

enum Event : unsigned long {
  // On a stage: it has just failed, or has failed before and is asked again.
  FailureEvent = vtkCommand::UserEvent + 27182,
  // On the controller, with an int that names the call: this rank is about to make a collective
  // call. An observer that knows of a rank which will not come aborts the event.
  MeetingEvent
};

} // namespace sonde

#endif
