<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeBeamformer" label="Sonde Beamformer" class="vtkSondeBeamformer">
      <Documentation short_help="Form an ultrasound image."
                     long_help="Delay and sum simulated or measured channel data into RF, envelope and B-mode images.">
        The image lies in front of the transducer, with x along the array and z the depth. It has
        RF, Envelope and BMode (dB). Valid is 0 where no transmit reaches.
      </Documentation>
      <SondeFragment file="input"
                     help="Channel data: an image whose x is the time, y the element and z the transmit." />
      <SondeFragment file="transducer" />

      <DoubleVectorProperty name="Bounds" command="SetBounds" number_of_elements="6"
                            default_values="0 0 0 0 0 0">
        <Documentation>The least and the greatest x, y and z of the image, in mm in the transducer's
        frame. With all at 0 it is the plane y = 0, over the simulated tissue or else over all that
        the transmits reach.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Spacing" command="SetSpacing" number_of_elements="3"
                            default_values="0 0 0">
        <Documentation>Of the pixels, in mm. 0 takes half a wavelength along x and y, and an eighth
        along z.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Grid (mm)">
        <Property name="Bounds" />
        <Property name="Spacing" />
      </PropertyGroup>

      <SondeFragment file="number" name="FNumber" label="F Number" default="1"
                     help="A pixel's depth over the width of the aperture that receives from it, about each element's normal; 0 takes all elements. For a sector it slides, to stay on the array. The weights have unit norm." />
      <SondeFragment file="aperture_window"
                     help="A window over the aperture that F Number gives; not used if that is 0." />
      <IntVectorProperty name="Compounding" command="SetCompounding" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="Coherent" />
          <Entry value="2" text="Incoherent" />
          <Entry value="3" text="Lines" />
        </EnumerationDomain>
        <Documentation>How transmits are joined. Coherent averages their RF, which sharpens;
        Incoherent averages their envelopes, which smooths speckle; Lines takes each pixel from the
        three nearest beams. Auto takes Lines for focused beams that lie side by side, else
        Coherent.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number" name="SoundSpeed" label="Sound Speed" default="0"
                     help="In m/s; 0 takes the channel data's, or else the transducer's." />
      <PropertyGroup label="Delay and sum">
        <Property name="FNumber" />
        <Property name="Apodization" />
        <Property name="Compounding" />
        <Property name="SoundSpeed" />
      </PropertyGroup>

      <SondeFragment file="number" name="TimeGain" label="Time Gain" default="0"
                     help="In dB for each cm of depth. Twice the attenuation times the frequency makes up for the loss." />
      <SondeFragment file="number" name="DynamicRange" label="Dynamic Range" default="60"
                     help="BMode goes no lower than this many dB below 0." />
      <SondeFragment file="number" name="ReferenceLevel" label="Reference Level" default="0"
                     help="The envelope at 0 dB; 0 takes each image's brightest pixel." />
      <PropertyGroup label="Brightness (dB)">
        <Property name="TimeGain" />
        <Property name="DynamicRange" />
        <Property name="ReferenceLevel" />
      </PropertyGroup>

      <SondeFragment file="selector" name="RF" label="RF" default="RF" none="Auto"
                     help="The signal: one component for RF, or two for I and Q." />
      <SondeFragment file="number" name="SamplingFrequency" label="Sampling Frequency" default="0"
                     help="In MHz; with 0 the input's x is the time in microseconds." />
      <SondeFragment file="number" name="StartTime" label="Start Time" default="0"
                     help="Of the first sample, in microseconds after the middle of a pulse with no delay; 0 takes it from the input's x." />
      <SondeFragment file="number" name="DemodulationFrequency" label="Demodulation Frequency"
                     default="0" help="Of IQ data, in MHz; 0 takes the transducer's frequency." />
      <PropertyGroup label="Measured data (MHz, us)">
        <Property name="RFArray" />
        <Property name="SamplingFrequency" />
        <Property name="StartTime" />
        <Property name="DemodulationFrequency" />
      </PropertyGroup>
      <SondeFragment file="transmits"
                     auto="Auto takes Transmit Delays if there are any, else those that the channel data record, else the transducer's one transmit."
                     count="0 takes as many as the channel data have." />
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
