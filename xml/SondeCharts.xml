<ServerManagerConfiguration>
  <!-- ParaView's own chart starts with the row number on x, and with every column as a curve. -->
  <ProxyGroup name="representations">
    <SondeFragment file="chart" name="SondeSpectrumRepresentation" by_row="0" x="Wavelength"
                   values="18"
                   curves="Wavelength;0;I;1;Q;1;U;1;V;1;FittedI;1;FittedQ;1;FittedU;1;FittedV;1" />
    <SondeFragment file="chart" name="SondeWaveformRepresentation" by_row="0" x="Time"
                   values="24"
                   curves="Time;0;Duration;0;ADC;0;ADCPhase;0;RFCenter;0;RFUse;0;Readout;0;B1x;1;B1y;1;Gx;1;Gy;1;Gz;1" />
    <SondeFragment file="chart" name="SondeTargetRepresentation" by_row="1" x=""
                   values="10"
                   curves="Target_Magnitude;0;Weight;0;Target_X;1;Target_Y;1;Target_Z;1" />
  </ProxyGroup>
</ServerManagerConfiguration>
