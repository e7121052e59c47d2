// ParaView handles no events while a filter runs, so its abort button does nothing. Handling them
// then could start a second update inside the first. Instead, each time a Sonde filter reports
// progress, this looks whether the button or the Escape key is being held.
#ifndef pqSondeAbort_h
#define pqSondeAbort_h

#include <QObject>

class pqPipelineSource;
class vtkObject;

class pqSondeAbort : public QObject {
public:
  using QObject::QObject;
  void Start();
  void Stop() {}

private:
  static void Watch(pqPipelineSource* source);
  static void OnEvent(vtkObject* filter, unsigned long event, void*, void*);
};

#endif
